// The picture: the ground, the points over it and the selection over them, with a camera that pans and zooms.

const CLICK_REACH = 12; // Pixels.
const SCROLL_PAUSE = 400; // Milliseconds without the wheel, after which a scroll is over.
const MARGIN = 22;
const SCENERY = { pavements: "ground", crossings: "crossing", buildings: "building", places: "place" };
const LINE_HEIGHT = 14;
const FONT = "12px system-ui, sans-serif";

/** Text is only ever added as text, so no name can become markup. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) {
    path.moveTo(line[0], line[1]);
    for (let i = 2; i < line.length; i += 2) path.lineTo(line[i], line[i + 1]);
  }
  return path;
}

/** As `SignalLines.aspect_at` in Python. */
function aspectAt({ offset, phases }, time) {
  const cycle = phases.reduce((sum, [seconds]) => sum + seconds, 0);
  let moment = time - offset + 1e-6;
  moment -= Math.floor(moment / cycle) * cycle;
  return (phases.find(([seconds]) => (moment -= seconds) < 0) ?? phases.at(-1))[1];
}

class Stage {
  constructor({ onCamera, onPick, onTheme }) {
    Object.assign(this, { onCamera, onPick, onTheme, theme: LIGHT_THEME, camera: { x: 0, y: 0, scale: 1 }, width: 0, height: 0 });
    this.canvases = [make("canvas"), make("canvas"), make("canvas")];
    const title = "The wheel zooms too";
    const zooms = make(
      "div",
      { className: "jostle-zooms" },
      make("button", { ariaLabel: "Zoom in", title, onclick: () => this.zoom(1.6) }, "+"),
      make("button", { ariaLabel: "Zoom out", title, onclick: () => this.zoom(1 / 1.6) }, "−"),
      make("button", { title: "Show everything", onclick: () => this.fit(this.home, true) }, "Fit"),
    );
    this.element = make("div", { className: "jostle-stage", tabIndex: 0 }, ...this.canvases, zooms);
    this.painter = PointPainter.on(this.canvases[1], () => this.redraw()) ?? new FlatPainter(this.canvases[1]);
    this.listening = new AbortController();
    this.listen(this.canvases[2]);
    this.zoomByWheel(this.canvases[2]);
    // A notebook names its theme in an attribute of the body.
    this.themeObserver = new MutationObserver(() => themeOf(this.element) !== this.theme && this.redraw());
    this.themeObserver.observe(document.body, { attributes: true });
    this.observer = new ResizeObserver(() => this.resize());
    this.observer.observe(this.element);
  }

  listen(canvas) {
    // By pointer, where it is. Whenever one comes or goes, the gesture starts afresh from the camera as it is then.
    const pointers = new Map();
    let gesture = null;
    const grip = () => {
      const [first, second = first] = pointers.values();
      const span = Math.hypot(first.offsetX - second.offsetX, first.offsetY - second.offsetY);
      return { offsetX: (first.offsetX + second.offsetX) / 2, offsetY: (first.offsetY + second.offsetY) / 2, span };
    };
    const restart = (moved) => {
      gesture = pointers.size ? { ...grip(), place: this.placeOf(grip()), scale: this.camera.scale, moved } : null;
    };
    const note = ({ pointerId, offsetX, offsetY }) => pointers.set(pointerId, { offsetX, offsetY });
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      note(event);
      restart(pointers.size > 1);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      note(event);
      const { offsetX, offsetY, span } = grip();
      gesture.moved ||= Math.hypot(offsetX - gesture.offsetX, offsetY - gesture.offsetY) > 4;
      const scale = gesture.span ? this.allowed((gesture.scale * span) / gesture.span) : gesture.scale;
      const [x, y] = gesture.place;
      if (gesture.moved) this.look({ x: x - (offsetX - this.width / 2) / scale, y: y + (offsetY - this.height / 2) / scale, scale });
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!pointers.delete(event.pointerId)) return;
      if (event.type === "pointerup" && !gesture.moved) this.onPick(...this.placeOf(event), CLICK_REACH / this.camera.scale);
      this.element.focus({ preventScroll: true });
      restart(true);
    };
  }

  /** A scroll that brings the picture under the pointer goes on past it, until the pointer is moved or clicked. */
  zoomByWheel(canvas) {
    let scroll = null; // The wheel's last turn that was left to the page.
    const goesOn = (event) =>
      scroll &&
      (event.timeStamp - scroll.timeStamp < SCROLL_PAUSE ||
        Math.hypot(event.clientX - scroll.clientX, event.clientY - scroll.clientY) < 5);
    const notice = (event) => event.target !== canvas && (scroll = event);
    window.addEventListener("wheel", notice, { capture: true, passive: true, signal: this.listening.signal });
    canvas.addEventListener("pointerdown", () => (scroll = null));
    const onWheel = (event) => {
      // A trackpad's pinch sets ctrlKey.
      scroll = !event.ctrlKey && goesOn(event) ? event : null;
      if (scroll) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-0.002 * pixels), this.placeOf(event));
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  placeOf(event) {
    const { x, y, scale } = this.camera;
    return [x + (event.offsetX - this.width / 2) / scale, y - (event.offsetY - this.height / 2) / scale];
  }

  pixelOf(x, y) {
    const { camera } = this;
    return [this.width / 2 + (x - camera.x) * camera.scale, this.height / 2 - (y - camera.y) * camera.scale];
  }

  get bounds() {
    const { x, y, scale } = this.camera;
    const [dx, dy] = [this.width / 2 / scale, this.height / 2 / scale];
    return [x - dx, y - dy, x + dx, y + dy];
  }

  scaleFor([left, bottom, right, top], margin) {
    // The buttons need more room at the sides.
    const [across, up] = [this.width - 4 * margin, this.height - 2 * margin].map((pixels) => Math.max(pixels, 1));
    return Math.min(across / (right - left), up / (top - bottom));
  }

  /** Shows these bounds, and goes on showing them when resized, until the camera is moved. */
  fit(bounds, withMargin, quietly = false) {
    if (this.width) {
      const [left, bottom, right, top] = bounds;
      const scale = this.scaleFor(bounds, withMargin ? MARGIN : 0);
      this.look({ x: (left + right) / 2, y: (bottom + top) / 2, scale }, quietly);
    }
    this.fitted = [bounds, withMargin];
  }

  allowed(scale) {
    const whole = this.scaleFor(this.home, 0);
    return Math.min(Math.max(scale, whole / 1000), whole * 20000);
  }

  /** Draws one floor of the scene alone or, given none, all of them. Fit then means that. */
  isolate(floor) {
    Object.assign(this, { floor, home: (floor ?? this.scene).bounds });
    this.fit(this.home, true);
  }

  zoom(factor, [px, py] = [this.camera.x, this.camera.y]) {
    const { x, y, scale } = this.camera;
    const next = this.allowed(scale * factor);
    this.look({ x: px + ((x - px) * scale) / next, y: py + ((y - py) * scale) / next, scale: next });
  }

  look(camera, quietly = false) {
    Object.assign(this, { camera, fitted: null, groundIsStale: true });
    this.redraw();
    if (!quietly) this.onCamera(this.bounds);
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!width || !height) return; // Hidden, as a notebook's cells are when out of sight.
    Object.assign(this, { width, height });
    for (const canvas of this.canvases) {
      canvas.width = Math.round(width * devicePixelRatio);
      canvas.height = Math.round(height * devicePixelRatio);
    }
    if (this.fitted) this.fit(...this.fitted);
    else if (this.content) this.look(this.camera); // Before any, the camera has yet to be aimed.
  }

  setScene(scene) {
    Object.assign(this, { scene, home: scene.bounds, groundIsStale: true });
    this.paths = Object.fromEntries(Object.entries(scene.shapes).map(([kind, lines]) => [kind, pathOf(lines)]));
  }

  /** Takes the `time`, `points` or a `density`, and perhaps `vehicles` and a `mark`. Only the latest is kept. */
  show(content, onDrawn) {
    Object.assign(this, { content, onDrawn, themed: null });
    this.redraw();
  }

  redraw() {
    this.request ||= requestAnimationFrame(() => {
      this.request = 0;
      if (this.width && this.content) this.draw();
      const { onDrawn } = this;
      this.onDrawn = null;
      onDrawn?.();
    });
  }

  draw() {
    this.followTheme();
    if (this.groundIsStale) this.drawGround(this.cleared(0));
    this.groundIsStale = false;
    const { mark, time, phases, ...layers } = this.content;
    this.themed ??= [layers.points, layers.vehicles, layers.density].map((layer) => layer && this.theme.legend(layer));
    const [points, vehicles, density] = this.themed;
    this.painter.paint([vehicles, points].filter(Boolean), this.camera, this.width, this.height);
    const pen = this.cleared(2);
    if (density) this.drawDensity(pen, density);
    if (time !== undefined) this.drawSignals(pen, time, phases);
    this.drawLabels(pen);
    this.drawScaleBar(pen);
    if (mark) this.drawMark(pen, mark);
  }

  followTheme() {
    const theme = themeOf(this.element);
    this.colours = theme.scenery(this.scene.colours);
    if (theme === this.theme) return;
    Object.assign(this, { theme, themed: null, groundIsStale: true });
    this.onTheme();
  }

  cleared(layer) {
    const pen = this.canvases[layer].getContext("2d");
    pen.reset();
    pen.scale(pen.canvas.width / this.width, pen.canvas.height / this.height);
    return Object.assign(pen, { font: FONT, lineJoin: "round", lineCap: "round", textAlign: "center" });
  }

  drawGround(pen) {
    const { scale } = this.camera;
    const [{ colours }, { shapes }] = [this, this.scene];
    pen.fillStyle = shapes.ground.length || shapes.pavements.length ? colours.solid : colours.ground;
    pen.fillRect(0, 0, this.width, this.height);
    pen.translate(...this.pixelOf(0, 0));
    pen.scale(scale, -scale);
    if (this.floor) {
      const [left, bottom, right, top] = this.floor.bounds;
      const edge = Math.min(3 / scale, 0.5);
      pen.rect(left - edge, bottom - edge, right - left + 2 * edge, top - bottom + 2 * edge);
      pen.clip();
    }
    const fill = (kind, colour) => Object.assign(pen, { fillStyle: colour }).fill(this.paths[kind]);
    const stroke = (kind, colour, pixels) =>
      Object.assign(pen, { strokeStyle: colour, lineWidth: pixels / scale }).stroke(this.paths[kind]);
    fill("ground", colours.ground);
    fill("stairs", colours.stair);
    fill("road_areas", colours.road);
    stroke("roads", colours.road, 5);
    if (scale > 1) stroke("markings", colours.ground, 0.15 * scale);
    for (const [kind, colour] of Object.entries(SCENERY)) fill(kind, colours[colour]);
    fill("exit_areas", `${colours.exit}44`);
    // Seen from afar, a pavement's edges would hide it.
    stroke("ground", colours.wall, shapes.pavements.length ? Math.min(0.04 * scale, 0.8) : 1.2);
    stroke("walls", colours.wall, 1.2);
    stroke("exit_areas", colours.exit, 1.2);
    stroke("doors", colours.door, 1.2);
    stroke("queues", colours.stage, 1.2);
    stroke("stages", colours.stage, 1.2);
    stroke("landings", colours.landing, 4);
    stroke("exits", colours.exit, 4);
  }

  drawDensity(pen, { cells, columns, rows, bounds: [left, bottom, right, top], palette }) {
    const colours = new Uint32Array(paletteBytes(palette).buffer);
    colours[255] = 0; // An empty cell is clear.
    const image = new ImageData(columns, rows);
    const pixels = new Uint32Array(image.data.buffer);
    for (let cell = 0; cell < pixels.length; cell++) pixels[cell] = colours[cells[cell]];
    const sheet = make("canvas", { width: columns, height: rows });
    sheet.getContext("2d").putImageData(image, 0, 0);
    pen.save();
    pen.translate(...this.pixelOf(left, bottom));
    pen.scale(this.camera.scale, -this.camera.scale);
    pen.drawImage(sheet, 0, 0, right - left, top - bottom);
    pen.lineWidth = 1 / this.camera.scale;
    pen.strokeStyle = this.colours.wall;
    pen.translate(-left, -bottom);
    pen.stroke(this.paths.walls);
    pen.restore();
  }

  /** From afar they are left out, since they would hide the traffic. `phases` are those of the actuated ones. */
  drawSignals(pen, time, phases = {}) {
    const { scale } = this.camera;
    if (scale < 0.5) return;
    const [left, bottom, right, top] = this.bounds;
    const inSight = ([x, y]) => x > left - 10 && x < right + 10 && y > bottom - 10 && y < top + 10;
    pen.save();
    pen.translate(...this.pixelOf(0, 0));
    pen.scale(scale, -scale);
    Object.assign(pen, { lineCap: "butt", lineWidth: Math.max(0.6, Math.min(2, 3 / scale)) });
    for (const signal of this.scene.signals) {
      const lines = signal.lines.filter(inSight);
      if (!lines.length) continue;
      const aspect = "actuated" in signal ? signal.phases[phases[signal.actuated]]?.[1] : aspectAt(signal, time);
      if (!aspect) continue;
      pen.strokeStyle = this.colours[aspect];
      pen.stroke(pathOf(lines));
    }
    pen.restore();
  }

  write(pen, text, x, y, colour) {
    Object.assign(pen, { strokeStyle: `${this.colours.ground}cc`, lineWidth: 3, fillStyle: colour });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }

  /** A label moves a line or two away from an earlier one. If that is not enough, it waits until the camera is nearer. */
  drawLabels(pen) {
    this.written = [];
    for (const { text, x, y, under, colour, floor, minor } of this.scene.labels) {
      if (this.floor && this.scene.floors[floor] !== this.floor) continue;
      if (minor && this.camera.scale < 6) continue;
      const [anchor, py] = this.pixelOf(x, y);
      const half = pen.measureText(text).width / 2 + 3;
      if (anchor < 0 || anchor > this.width || py < -LINE_HEIGHT || py > this.height + LINE_HEIGHT) continue;
      const px = Math.min(Math.max(anchor, half), this.width - half);
      const isFree = (base) =>
        base > LINE_HEIGHT - 4 &&
        this.written.every((other) => Math.abs(other.px - px) >= half + other.half || Math.abs(other.base - base) >= LINE_HEIGHT);
      const bases = [0, 1, 2, -1].map((lines) => (under ? py + 16 + lines * LINE_HEIGHT : py - 6 - lines * LINE_HEIGHT));
      const base = bases.find(isFree);
      if (base === undefined) continue;
      this.written.push({ text, px, base, half });
      this.write(pen, text, px, base, this.theme.label(colour, this.scene.colours));
    }
  }

  drawScaleBar(pen) {
    const { scale } = this.camera;
    const decade = 10 ** Math.floor(Math.log10(110 / scale));
    const length = [5, 2, 1].map((digit) => digit * decade).find((each) => each * scale <= 110) ?? decade;
    const [left, y, colour] = [12, this.height - 10, this.colours.wall];
    this.write(pen, `${+length.toPrecision(1)} ${this.scene.unit}`, left + (length * scale) / 2, y - 6, colour);
    pen.fillRect(left, y, length * scale, 2);
  }

  drawMark(pen, { x, y, radius }) {
    pen.beginPath();
    pen.arc(...this.pixelOf(x, y), Math.max(radius * this.camera.scale, 4) + 4, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [["#ffffff", 5], ["#11161d", 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  dispose() {
    cancelAnimationFrame(this.request);
    this.observer.disconnect();
    this.themeObserver.disconnect();
    this.listening.abort();
    this.painter.dispose();
  }
}
