// The tool that collects a few clicks: a tracing's points, a scale's ends, or a start's two.

import { distance, drawDot, drawOutline, HAND } from "./marks.js";

/** A double click is one point. */
const LEAST_APART_PX = 8;

export class Picking {
  points = [];

  /** `done` hears the points, and they stay on show until it has resolved. */
  constructor(bench, count, done, underlay = () => {}) {
    Object.assign(this, { bench, count, done, underlay });
  }

  cursor() {
    return "crosshair";
  }

  async click(point) {
    const { viewer, player } = this.bench;
    const near = (other) => distance(viewer.place(other), viewer.place(point)) < LEAST_APART_PX;
    if (this.points.length === this.count || this.points.some(near)) return;
    player.pause();
    this.points.push(point);
    if (this.points.length < this.count) return;
    await this.done([...this.points]);
    this.points = [];
    this.bench.redraw();
  }

  /** Whether there was a point to take back. */
  undo() {
    return this.points.length < this.count && Boolean(this.points.pop());
  }

  draw(pen) {
    this.underlay(pen);
    drawPicked(pen, this.points.map((point) => this.bench.viewer.place(point)));
  }
}

export function drawPicked(pen, places, colour = HAND) {
  if (places.length === 2) drawOutline(pen, places, colour, { width: 1 });
  for (const place of places) drawDot(pen, place, colour);
}
