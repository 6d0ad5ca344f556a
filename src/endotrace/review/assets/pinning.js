// The tool that drags walls, pins and the points of a tracing.

import { COLOURS, drawBand, drawDot, drawOutline, HAND } from "./marks.js";
import { nearest, wallsIn } from "./walls.js";

const WALL_REACH_PX = 16;
const PIN_REACH_PX = 11;
/** The cavity and the atrium share the mitral line, and the cavity is the one that is meant. */
const CAVITY_HEAD_PX = 3;
const SKETCH_REACH_POINTS = 9;

export class Pinning {
  hidden = false;
  /** {grip, point} from the start of a drag until the server has answered it. */
  #drag = null;

  constructor(bench) {
    this.bench = bench;
  }

  get #frame() {
    return this.bench.player.frame;
  }

  get #locked() {
    return this.hidden || Boolean(this.bench.scene.correction);
  }

  /** The frame's pins, and the points of its tracing. */
  #handles() {
    const { scene, viewer } = this.bench;
    const pins = scene.pins.filter(([frame]) => frame === this.#frame);
    return [
      ...(scene.traces[this.#frame] ?? []).map((point) => ({ point, traced: true })),
      ...pins.map((pin) => ({ point: pin.slice(1, 3), pin, structure: pin[3] })),
    ].map((handle) => ({ ...handle, place: viewer.place(handle.point) }));
  }

  #onWall(place, reach) {
    const { scene, viewer } = this.bench;
    const grips = wallsIn(scene, this.#frame).flatMap(({ structure, points }) => {
      const head = structure === "cavity" ? CAVITY_HEAD_PX : 0;
      return points.map((point, along) => ({ structure, along, head, place: viewer.place(point) }));
    });
    return nearest(grips, place, reach);
  }

  #gripAt(place) {
    if (this.#locked) return null;
    // Zoomed in, the wall's own points lie far apart.
    const reach = Math.max(WALL_REACH_PX, 4 * this.bench.viewer.scale);
    return nearest(this.#handles(), place, PIN_REACH_PX) ?? this.#onWall(place, reach);
  }

  cursor(place) {
    return this.#drag ? "grabbing" : this.#gripAt(place) && "grab";
  }

  grab(place) {
    const grip = this.#gripAt(place);
    if (!grip) return null;
    this.bench.player.pause();
    const frame = this.#frame;
    const drag = this.#drag = { grip, frame, point: this.bench.viewer.point(place) };
    return {
      move: (point) => drag.point = point,
      drop: async (point) => {
        if (point) await this.#put(grip, frame, point);
        if (this.#drag === drag) this.#drag = null;
        this.bench.redraw();
      },
    };
  }

  /** A pin on the cavity's wall, however far from it. */
  doubleClick(point) {
    const handle = nearest(this.#handles(), this.bench.viewer.place(point), PIN_REACH_PX);
    const grip = handle ?? this.#gripAt(this.bench.viewer.place(point)) ?? { structure: "cavity" };
    if (!this.#locked) this.#put(grip, this.#frame, point);
  }

  remove(place) {
    const handle = nearest(this.#handles(), place, PIN_REACH_PX);
    if (handle?.pin) this.bench.save({ do: "pin", old: handle.pin });
    else if (handle) this.bench.save({ do: "trace", frame: this.#frame, points: [] });
  }

  #put(grip, frame, point) {
    if (grip.traced) {
      return this.bench.save({ do: "trace-point", frame, old: grip.point, new: point });
    }
    return this.bench.save({ do: "pin", old: grip.pin, new: [frame, ...point, grip.structure] });
  }

  draw(pen) {
    if (this.hidden) return;
    const { scene, viewer, player } = this.bench;
    const drag = this.#drag?.frame === this.#frame ? this.#drag : null;
    for (const { structure, points, spread } of wallsIn(scene, this.#frame)) {
      const [places, scale] = [points.map((point) => viewer.place(point)), viewer.scale];
      drawBand(pen, places, spread.map((reach) => reach * scale), COLOURS[structure]);
      drawOutline(pen, places, COLOURS[structure]);
      if (drag && (drag.grip.structure ?? "cavity") === structure) {
        drawOutline(pen, sketch(places, drag.grip.place, viewer.place(drag.point)), "#fff", {
          width: 1,
          dashes: [4, 4],
        });
      }
    }
    for (const { place } of this.#handles()) drawDot(pen, place, HAND);
    const hovered = viewer.pointer && !player.playing && this.#gripAt(viewer.pointer);
    if (drag) drawDot(pen, viewer.place(drag.point), HAND, 6);
    else if (hovered) drawDot(pen, hovered.place, "#fff");
  }
}

/** A hint of where the wall will go. The true one comes from the server. */
function sketch(places, from, to) {
  const held = nearest(places.map((place, along) => ({ place, along })), from, Infinity).along;
  return places.map(([x, y], along) => {
    const apart = Math.min(Math.abs(along - held), places.length - Math.abs(along - held));
    const share = Math.exp(-0.5 * (apart / SKETCH_REACH_POINTS) ** 2);
    return [x + share * (to[0] - from[0]), y + share * (to[1] - from[1])];
  });
}
