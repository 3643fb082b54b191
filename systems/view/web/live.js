// The browser's half of a live view. Python sends a frame only when the last one has been drawn.

/** A buffer as a typed array. It is copied, because a message does not align its buffers. */
function arrayOf(Type, view) {
  return view && new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

/** Takes its buffers from the front of the message's. */
function layerOf(picture, { palette }, buffers) {
  const typeOf = (name) => (name === "places" ? Uint16Array : Uint8Array);
  const arrays = picture.buffers.map((name) => [name, arrayOf(typeOf(name), buffers.shift())]);
  return { ...picture, palette, ...Object.fromEntries(arrays) };
}

function contentOf({ picture, legend, vehicles, mark, time }, [...buffers]) {
  const layer = layerOf(picture, legend, buffers);
  const content = layer.cells ? { density: layer } : { points: layer };
  return { ...content, mark, time, vehicles: vehicles && layerOf(vehicles.picture, vehicles.legend, buffers) };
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
    this.panel = new Panel(parent, on, { wheelNeedsFocus: true });
    this.panel.stage.element.style.height = `${model.get("height")}px`;
    this.panel.say("status", "Waiting for the kernel…");
    this.panel.colour.onpointerenter = this.panel.colour.onfocus = () => this.send("survey");
    this.receive = (message, buffers) => this[message.kind](message, buffers);
    model.on("msg:custom", this.receive);
    this.send("hello");
  }

  size() {
    return { width: this.panel.stage.width, height: this.panel.stage.height };
  }

  send(kind, content = {}) {
    this.model.send({ kind, viewer: this.id, ...content });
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
    this.panel.setScene(scene);
    this.moveSliders = sliders.map((slider, index) =>
      this.panel.addSlider(slider, (value) => this.sendLatest(index, "slide", { index, value })),
    );
  }

  frame(frame, buffers) {
    const { panel } = this;
    if (!panel.stage.scene) return;
    const { camera } = frame;
    const isFirst = this.cameraVersion === undefined;
    if (isFirst || (camera.version !== this.cameraVersion && camera.viewer !== this.id)) {
      // Another viewer's move is followed quietly, or the two would answer each other for ever.
      panel.stage.fit(camera.bounds, camera.margin, !isFirst && camera.viewer !== null);
    }
    this.cameraVersion = camera.version;
    panel.stage.home = frame.home;
    panel.stage.show(contentOf(frame, buffers), () => {
      this.describe(frame);
      this.drawn = frame.number;
      this.send("drawn", { frame: frame.number });
    });
  }

  failure({ number, error }) {
    this.panel.setPlaying(false);
    this.panel.say("error", error);
    this.send("drawn", { frame: number });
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
