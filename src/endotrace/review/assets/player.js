// A clip's pictures, and which of them is showing.

const LANES = 3;
const UNTIMED_STEP_MS = 40;
const FEW_FRAMES = 8;
const FEW_FRAMES_STEP_MS = 500;

export class Player {
  frame = 0;
  count = 0;
  playing = false;
  /** Whether what lies outside the sector shows too. */
  whole = false;
  #index = null;
  #pictures = [];
  #starts = [];
  #animation = 0;

  constructor(changed) {
    this.changed = changed;
  }

  get picture() {
    return this.#pictures[this.frame];
  }

  open(index, film, frame) {
    this.close();
    const step = film.frames < FEW_FRAMES ? FEW_FRAMES_STEP_MS : UNTIMED_STEP_MS;
    const timed = film.times && film.frames > 2;
    const times = timed ? film.times : Array.from({ length: film.frames }, (_, k) => k * step);
    this.#starts = [...times, times.at(-1) * film.frames / Math.max(film.frames - 1, 1) || step];
    this.#index = index;
    this.count = film.frames;
    this.frame = frame;
    this.showWhole(film.blank);
  }

  close() {
    this.pause();
    this.#pictures = [];
    this.count = 0;
  }

  /** Loads a few pictures at a time, from the one showing, so that an edit never has to queue. */
  showWhole(whole) {
    this.whole = whole;
    const pictures = this.#pictures = [];
    const wanted = new Set(Array(this.count).keys());
    const lane = async () => {
      while (wanted.size && pictures === this.#pictures) {
        const frame = [...wanted].find((other) => other >= this.frame) ?? Math.min(...wanted);
        wanted.delete(frame);
        const picture = new Image();
        picture.src = `clips/${this.#index}/${whole ? "whole" : "sector"}/${frame}`;
        await new Promise((resolve) => picture.onload = picture.onerror = resolve);
        if (picture.naturalWidth) pictures[frame] = picture;
        if (frame === this.frame) this.changed();
      }
    };
    for (let k = 0; k < LANES; k++) lane();
  }

  go(frame) {
    if (!this.count || frame === undefined) return;
    this.frame = (frame + this.count) % this.count;
    this.pause();
  }

  pause() {
    cancelAnimationFrame(this.#animation);
    this.playing = false;
    this.changed();
  }

  toggle() {
    if (this.playing || this.count < 2) return this.pause();
    this.playing = true;
    const began = performance.now() - this.#starts[this.frame];
    const tick = () => {
      const time = (performance.now() - began) % this.#starts.at(-1);
      const frame = this.#starts.findLastIndex((start) => start <= time);
      if (frame !== this.frame && this.#pictures[frame]) {
        this.frame = frame;
        this.changed();
      }
      this.#animation = requestAnimationFrame(tick);
    };
    tick();
    this.changed();
  }
}
