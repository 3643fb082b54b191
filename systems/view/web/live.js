// The browser's half of a live view. Python sends a frame only when the last one has been drawn.

const KERNEL_GONE = "The kernel has gone, so this is a still. Run the cells again, down to this one, to play it.";
const LAST_STATUSES = ["restarting", "autorestarting", "terminating", "dead"];

/** A buffer as a typed array. It is copied, because a message does not align its buffers. */
function arrayOf(Type, view) {
  return view && new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

/** Takes its buffers from the front of the message's. */
function layerOf(picture, { palette, fades }, buffers) {
  const typeOf = (name) => (name === "places" ? Uint16Array : Uint8Array);
  const arrays = picture.buffers.map((name) => [name, arrayOf(typeOf(name), buffers.shift())]);
  return { ...picture, palette, fades, ...Object.fromEntries(arrays) };
}

function contentOf({ picture, legend, vehicles, mark, time, phases }, [...buffers]) {
  const layer = layerOf(picture, legend, buffers);
  const content = layer.cells ? { density: layer } : { points: layer };
  return { ...content, mark, time, phases, vehicles: vehicles && layerOf(vehicles.picture, vehicles.legend, buffers) };
}

class Viewer {
  constructor(model, parent) {
    Object.assign(this, { model, id: Math.random().toString(36).slice(2), waiting: new Map(), moveSliders: [] });
    const on = {
      play: (playing) => this.send("play", { playing }),
      step: () => this.send("step"),
      speed: (speed) => this.send("speed", { speed: String(speed) }),
      colour: (title) => this.send("colour", { title }),
      floor: (name) => this.send("floor", { name }),
      camera: (bounds) => this.sendLatest("camera", "camera", { bounds, ...this.size() }),
      pick: (x, y, reach) => this.send("pick", x === undefined ? {} : { frame: this.drawn, x, y, reach }),
    };
    this.panel = new Panel(parent, on);
    this.panel.element.hidden = true; // The still stands in for it until a kernel answers.
    this.panel.stage.element.style.height = `${model.get("height")}px`;
    this.panel.say("status", "Waiting for the kernel…");
    this.listening = new AbortController();
    this.watchSight();
    this.watchKernel();
    this.panel.colour.onpointerenter = this.panel.colour.onfocus = () => this.send("survey");
    this.receive = (message, buffers) => this[message.kind](message, buffers);
    model.on("msg:custom", this.receive);
    this.send("scene");
  }

  /** The world steps only for a viewer who is between a hello and a goodbye. */
  watchSight() {
    let isOnScreen = false;
    const report = () => {
      const isSeen = isOnScreen && !document.hidden;
      if (isSeen !== Boolean(this.isSeen)) this.send(isSeen ? "hello" : "goodbye");
      this.isSeen = isSeen;
    };
    this.sight = new IntersectionObserver((entries) => {
      isOnScreen = entries.at(-1).isIntersecting;
      report();
    });
    this.sight.observe(this.panel.element);
    const { signal } = this.listening;
    document.addEventListener("visibilitychange", report, { signal });
  }

  /** Silence would not tell, since a kernel that runs a long cell is silent too. */
  watchKernel() {
    const { kernel } = this.model.widget_manager ?? {};
    const onStatus = (_kernel, status) => LAST_STATUSES.includes(status) && this.outliveKernel();
    const onDisposed = () => this.outliveKernel();
    kernel?.statusChanged?.connect(onStatus);
    kernel?.disposed?.connect(onDisposed);
    this.listening.signal.onabort = () => {
      kernel?.statusChanged?.disconnect(onStatus);
      kernel?.disposed?.disconnect(onDisposed);
    };
  }

  /** The last frame stays, and can still be panned and zoomed. */
  outliveKernel() {
    const { panel } = this;
    this.isAlone = true;
    panel.setPlaying(false);
    panel.inspect(null);
    panel.say("error", KERNEL_GONE);
    for (const control of panel.element.querySelectorAll(".jostle-bar :is(button, select), input")) control.disabled = true;
  }

  size() {
    return { width: this.panel.stage.width, height: this.panel.stage.height };
  }

  send(kind, content = {}) {
    if (!this.isAlone) this.model.send({ kind, viewer: this.id, ...content });
  }

  /** A drag makes more events than the kernel should hear of. Only the latest of each is sent, 20 times a second. */
  sendLatest(key, kind, content) {
    this.waiting.set(key, [kind, content]);
    this.timer ||= setTimeout(() => {
      for (const message of this.waiting.values()) this.send(...message);
      this.waiting.clear();
      this.timer = 0;
    }, 50);
  }

  scene({ viewer, scene, sliders }) {
    if (viewer !== this.id) return;
    this.panel.element.hidden = false;
    this.panel.element.append(make("style", {}, `.jostle-still-${this.model.get("still")} { display: none; }`));
    this.panel.setScene(scene);
    this.moveSliders = sliders.map((slider, index) =>
      this.panel.addSlider(slider, (value) => this.sendLatest(index, "slide", { index, value })),
    );
  }

  frame(frame, buffers) {
    const { panel } = this;
    if (!panel.stage.scene || !this.isSeen) return;
    const { camera } = frame;
    const isFirst = this.cameraVersion === undefined;
    if (isFirst || (camera.version !== this.cameraVersion && camera.viewer !== this.id)) {
      // Another viewer's move is followed quietly, or the two would answer each other for ever.
      panel.stage.fit(camera.bounds, camera.margin, !isFirst && camera.viewer !== null);
    }
    this.cameraVersion = camera.version;
    panel.stage.home = frame.home;
    panel.stage.show(contentOf(frame, buffers), () => {
      if (!this.isAlone) this.describe(frame);
      this.drawn = frame.number;
      this.acknowledge(frame.number);
    });
  }

  /** After a goodbye, this would count as another hello. */
  acknowledge(frame) {
    if (this.isSeen) this.send("drawn", { frame });
  }

  failure({ number, error }) {
    this.panel.setPlaying(false);
    this.panel.say("error", error);
    this.acknowledge(number);
  }

  describe(frame) {
    const { panel } = this;
    panel.setPlaying(frame.playing);
    panel.setSpeed(Number(frame.speed), true);
    panel.setColours(frame.colours, frame.colour);
    panel.setFloor(frame.floor);
    panel.setLegends([frame.legend, frame.vehicles?.legend]);
    panel.inspect(frame.details);
    for (const part of ["status", "note", "error"]) panel.say(part, frame[part]);
    frame.sliders.forEach((value, index) => panel.changed(`slider ${index}`, value) && this.moveSliders[index](value));
  }

  dispose() {
    clearTimeout(this.timer);
    this.sight.disconnect();
    this.listening.abort();
    this.model.off("msg:custom", this.receive);
    this.panel.stage.dispose();
    this.send("goodbye");
  }
}

export default {
  render({ model, el }) {
    const viewer = new Viewer(model, el);
    return () => viewer.dispose();
  },
};
