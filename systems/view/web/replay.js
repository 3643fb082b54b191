// Plays the recording that is in the page. replay.py describes its arrays.

async function inflate(base64) {
  const packed = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Undoes `_pack_integers`: byte planes, then zigzag, then differences. */
async function integers(base64) {
  const bytes = await inflate(base64);
  const count = bytes.length / 4;
  const values = new Int32Array(count);
  for (let i = 0, sum = 0; i < count; i++) {
    const word = bytes[i] | (bytes[count + i] << 8) | (bytes[2 * count + i] << 16) | (bytes[3 * count + i] << 24);
    values[i] = sum += (word >>> 1) ^ -(word & 1);
  }
  return values;
}

/** The tracks of one kind of thing: people, vehicles or a world's entities. */
class Cast {
  static async open(data) {
    const arrays = {};
    for (const [name, packed] of Object.entries(data.integers)) arrays[name] = await integers(packed);
    for (const name of ["girths", "bodies"]) arrays[name] = data[name] && (await inflate(data[name]));
    for (const colouring of data.colourings) colouring.codes = await inflate(colouring.codes);
    return Object.assign(new Cast(), { data, arrays, colouring: data.colourings[0] });
  }

  get legend() {
    return this.colouring?.legend ?? this.data.plain;
  }

  /** Finds those present, each a `share` of the way from its sample in this frame to the next. Gives their layer. */
  gather(frame, share) {
    const { firsts, starts, xs, ys, girths } = this.arrays;
    const places = new Float32Array(2 * firsts.length);
    const [tracks, samples, nexts] = [0, 1, 2].map(() => new Int32Array(firsts.length));
    let count = 0;
    for (let track = 0; track < firsts.length; track++) {
      const sample = starts[track] + frame - firsts[track];
      if (frame < firsts[track] || sample >= starts[track + 1]) continue;
      const next = (nexts[count] = Math.min(sample + 1, starts[track + 1] - 1));
      places[2 * count] = xs[sample] + share * (xs[next] - xs[sample]);
      places[2 * count + 1] = ys[sample] + share * (ys[next] - ys[sample]);
      tracks[count] = track;
      samples[count++] = sample;
    }
    this.places = places.subarray(0, 2 * count);
    [this.tracks, this.samples] = [tracks.subarray(0, count), samples.subarray(0, count)];
    const of = (values) => values && Uint8Array.from(this.samples, (sample) => values[sample]);
    const { corner, unit, radius, step } = this.data;
    const looks = { codes: of(this.colouring?.codes), girths: of(girths), palette: this.legend.palette };
    return { places: this.places, corner, unit: [unit, unit], radius, step, bodies: this.bodies(nexts, share), ...looks };
  }

  /** They are stored as three planes, and each turns the short way round. */
  bodies(nexts, share) {
    const stored = this.arrays.bodies;
    if (!stored) return null;
    const [plane, bodies] = [stored.length / 3, new Float32Array(3 * this.samples.length)];
    this.samples.forEach((sample, row) => {
      const turn = ((stored[nexts[row]] - stored[sample] + 384) % 256) - 128;
      bodies.set([stored[sample] + share * turn, stored[plane + sample], stored[2 * plane + sample]], 3 * row);
    });
    return bodies;
  }

  placeOf(row) {
    return [0, 1].map((axis) => this.data.corner[axis] + this.places[2 * row + axis] * this.data.unit);
  }

  /** Where the owner of a track is among those present, or -1. */
  rowOf(track) {
    const { owners } = this.arrays;
    return this.tracks.findIndex((other) => owners[other] === owners[track]);
  }

  values(row) {
    return this.data.colourings.map(({ legend, codes }) => {
      const code = codes[this.samples[row]];
      const [low, high] = legend.range ?? [];
      const value = legend.range ? `about ${+(low + ((high - low) * code) / 254).toPrecision(2)}` : legend.names[code];
      return [legend.title, code === 255 ? "none" : value];
    });
  }
}

class Replay {
  static async open(data) {
    return new Replay(data, await Promise.all([data, data.vehicles].filter(Boolean).map(Cast.open)));
  }

  /** The menu colours the first of the casts. */
  constructor(data, casts) {
    Object.assign(this, { data, casts, time: data.times[0], end: data.times.at(-1), speed: data.speed, selected: null });
    const then = (change) => (...values) => {
      change(...values);
      this.show();
    };
    const on = {
      play: then((playing) => this.play(playing)),
      step: then(() => this.stepBy(1)),
      speed: then((speed) => (this.speed = speed)),
      colour: then((title) => (casts[0].colouring = data.colourings.find(({ legend }) => legend.title === title))),
      floor: (name) => this.showFloor(name),
      camera: () => {},
      pick: then((x, y, reach) => this.pick(x, y, reach)),
    };
    this.panel = new Panel(document.body, on, { wheelNeedsFocus: false });
    this.panel.setScene(data.scene);
    this.panel.say("note", data.note);
    const slider = { label: "Time", low: this.time, high: this.end, step: "any" };
    this.moveSlider = this.panel.addSlider(slider, then((time) => (this.time = time)), (time) => `${time.toFixed(1)} s`);
    const keys = { " ": () => on.play(!this.playing), ArrowRight: on.step, ArrowLeft: then(() => this.stepBy(-1)) };
    document.onkeydown = (event) => event.target.matches("button, input, select") || keys[event.key]?.();
    this.showFloor("");
    on.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  showFloor(name) {
    const { scene } = this.data;
    this.panel.stage.fit((scene.floors.find((floor) => name && floor.name === name) ?? scene).bounds, true);
  }

  play(playing) {
    if (playing && this.time >= this.end) this.time = this.data.times[0];
    this.playing = playing;
    this.lastTick = performance.now();
  }

  get frame() {
    return Math.max(this.data.times.findLastIndex((time) => time <= this.time), 0);
  }

  stepBy(frames) {
    this.playing = false;
    this.time = this.data.times[this.frame + frames] ?? this.time;
  }

  tick() {
    if (!this.playing) return;
    const now = performance.now();
    // A tab that was hidden goes on from where it was.
    this.time = Math.min(this.time + (Math.min(now - this.lastTick, 500) / 1000) * this.speed, this.end);
    Object.assign(this, { lastTick: now, playing: this.time < this.end });
    this.show();
  }

  pick(x, y, reach) {
    let nearest = Infinity;
    this.selected = null;
    for (const cast of this.casts) {
      cast.tracks.forEach((track, row) => {
        const [px, py] = cast.placeOf(row);
        const distance = Math.hypot(px - x, py - y);
        if (distance < Math.min(nearest, Math.max(reach, cast.data.radius))) [nearest, this.selected] = [distance, { cast, track }];
      });
    }
  }

  details({ cast, track }, row) {
    const title = `${cast.data.noun} ${cast.arrays.names[track]}`;
    if (row < 0) return { title, sections: [["Not here at this time", []]] };
    const [x, y] = cast.placeOf(row);
    const { floors, origin } = this.data.scene;
    const distance = ({ bounds: [left, bottom, right, top] }) => Math.max(left - x, x - right, bottom - y, y - top);
    const floor = floors.toSorted((a, b) => distance(a) - distance(b))[0];
    const [ox, oy] = floor?.origin ?? origin;
    const fields = [...(floor?.name ? [["floor", floor.name]] : []), ["x", (x + ox).toFixed(2)], ["y", (y + oy).toFixed(2)]];
    return { title, sections: [["", [...fields, ...cast.values(row)]]] };
  }

  show() {
    const { data, panel, casts, selected, frame } = this;
    const share = (this.time - data.times[frame]) / (data.times[frame + 1] - data.times[frame]) || 0;
    const [points, vehicles] = casts.map((cast) => cast.gather(frame, share));
    const row = selected ? selected.cast.rowOf(selected.track) : -1;
    const [x, y] = row < 0 ? [] : selected.cast.placeOf(row);
    const mark = row >= 0 && { x, y, radius: selected.cast.data.radius };
    panel.stage.show({ points, vehicles, mark, time: this.time }, () => this.tick());
    panel.setPlaying(this.playing);
    panel.setSpeed(this.speed, false);
    panel.setColours(data.colourings.map((each) => each.legend.title), casts[0].legend.title);
    panel.setLegends(casts.map((cast) => cast.legend));
    panel.inspect(selected && this.details(selected, row));
    const counts = casts.map(({ tracks, data }) => grouped(tracks.length) + (casts.length > 1 ? ` ${data.plural}` : ""));
    panel.say("status", `${counts.join(" and ")} shown`);
    this.moveSlider(this.time);
  }
}

await Replay.open(JSON.parse(document.getElementById("recording").textContent));
document.getElementById("loading").remove();
