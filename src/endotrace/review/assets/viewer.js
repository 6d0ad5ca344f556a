// The picture on its canvas: zoom, brightness, and the pointer or the crosshair as a place in it.
// A point is [row, column] in the clip; a place is [x, y] on the canvas.

import { clamp, freshPen } from "./dom.js";

const MOST_ZOOM = 12;
const CLICK_PX = 4;

export class Viewer {
  film = null;
  brightness = 0;
  /** The keyboard's stand-in for the pointer, as a point. */
  crosshair = null;
  /** The place of the pointer, while it is over the picture. */
  pointer = null;
  /** {grab, click, doubleClick, remove, cursor, draw}: `grab` may return {move, drop}. */
  tool = {};
  #zoom = 1;
  #centre = [0, 0];
  #press = null;

  constructor(canvas, changed) {
    this.canvas = canvas;
    this.changed = changed;
    const on = (type, act) =>
      canvas.addEventListener(type, (event) => {
        const box = canvas.getBoundingClientRect();
        if (this.film) act(event, [event.clientX - box.left, event.clientY - box.top]);
        changed();
      }, { passive: false });
    on("pointerdown", (event, place) => this.#down(event, place));
    on("pointermove", (_, place) => this.#move(place));
    on("pointerup", (_, place) => this.#up(place));
    on("pointercancel", () => this.cancel());
    on("pointerleave", () => this.pointer = null);
    on("dblclick", (_, place) => this.#inside(place) && this.tool.doubleClick?.(this.point(place)));
    on("contextmenu", (event, place) => {
      event.preventDefault();
      this.tool.remove?.(place);
    });
    on("wheel", (event, place) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 500), place);
    });
    new ResizeObserver(changed).observe(canvas);
  }

  open(film) {
    this.film = film;
    this.crosshair = null;
    this.cancel();
    if (film) this.fit();
  }

  cancel() {
    this.#press?.held?.drop(null);
    this.#press = null;
  }

  fit() {
    this.#zoom = 1;
    this.#centre = [(this.film.height - 1) / 2, (this.film.width - 1) / 2];
  }

  /** Canvas pixels to the height of one of the clip's. */
  get scale() {
    const { width, height, aspect } = this.film;
    const { clientWidth, clientHeight } = this.canvas;
    return this.#zoom * Math.min(clientWidth / (width * aspect), clientHeight / height);
  }

  place([row, column]) {
    const scale = this.scale;
    return [
      this.canvas.clientWidth / 2 + (column - this.#centre[1]) * scale * this.film.aspect,
      this.canvas.clientHeight / 2 + (row - this.#centre[0]) * scale,
    ];
  }

  /** The nearest one within the picture. */
  point(place) {
    const [row, column] = this.#unbounded(place);
    return [clamp(row, 0, this.film.height - 1), clamp(column, 0, this.film.width - 1)]
      .map((value) => Math.round(value * 100) / 100);
  }

  /** What lies at `place` stays there. */
  zoomBy(factor, place) {
    const before = this.#unbounded(place);
    this.#zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.#carry(before, place);
    if (this.#zoom === 1) this.fit();
  }

  moveCrosshair(right, down) {
    const [x, y] = this.place(this.crosshair ?? this.#centre);
    this.crosshair = this.point([x + right, y + down]);
  }

  draw(picture) {
    const pen = freshPen(this.canvas);
    if (!this.film || !picture) return;
    const [left, top] = this.place([-0.5, -0.5]);
    const [right, bottom] = this.place([this.film.height - 0.5, this.film.width - 0.5]);
    const paint = () => pen.drawImage(picture, left, top, right - left, bottom - top);
    // Adding the picture to itself brightens it in every browser; a canvas filter does not.
    for (let gain = 2 ** this.brightness; gain > 0; gain--) {
      pen.globalAlpha = Math.min(gain, 1);
      paint();
      pen.globalCompositeOperation = "lighter";
    }
    Object.assign(pen, { globalCompositeOperation: "source-over", globalAlpha: 1 });
    this.tool.draw?.(pen);
    if (this.crosshair) drawCrosshair(pen, this.place(this.crosshair));
    this.canvas.style.cursor = (this.pointer && this.tool.cursor?.(this.pointer)) || "default";
  }

  #unbounded([x, y]) {
    return [
      this.#centre[0] + (y - this.canvas.clientHeight / 2) / this.scale,
      this.#centre[1] + (x - this.canvas.clientWidth / 2) / this.scale / this.film.aspect,
    ];
  }

  #inside(place) {
    const point = this.point(place);
    return this.#unbounded(place).every((value, axis) => Math.abs(value - point[axis]) <= 0.5);
  }

  /** Pan so that `point` lies at `place`. */
  #carry(point, place) {
    const now = this.#unbounded(place);
    const sides = [this.film.height, this.film.width];
    this.#centre = this.#centre.map((at, k) => clamp(at + point[k] - now[k], 0, sides[k]));
  }

  #down(event, place) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.crosshair = null;
    const held = this.tool.grab?.(place);
    this.#press = { place, point: this.#unbounded(place), held, moved: false };
  }

  #move(place) {
    this.pointer = place;
    const press = this.#press;
    if (!press) return;
    press.moved ||= Math.hypot(place[0] - press.place[0], place[1] - press.place[1]) > CLICK_PX;
    if (press.held) press.held.move(this.point(place));
    else if (press.moved && this.#zoom > 1) this.#carry(press.point, place);
  }

  #up(place) {
    const press = this.#press;
    this.#press = null;
    if (press?.held) press.held.drop(press.moved ? this.point(place) : null);
    const panned = press?.moved && this.#zoom > 1;
    if (press && !press.held && !panned && this.#inside(place)) {
      this.tool.click?.(this.point(place));
    }
  }
}

function drawCrosshair(pen, [x, y]) {
  pen.beginPath();
  for (const [right, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
    pen.moveTo(x + 4 * right, y + 4 * down);
    pen.lineTo(x + 14 * right, y + 14 * down);
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.5 });
  pen.stroke();
}
