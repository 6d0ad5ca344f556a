// A scene's walls, unpacked, and what lies under the pointer.

import { distance } from "./marks.js";

const unpacked = new WeakMap();

function floats(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = characters.charCodeAt(k);
  return new Float32Array(bytes.buffer);
}

/** [{structure, points, spread}] for those that the frame has; the cavity is last. */
export function wallsIn(scene, frame) {
  if (!unpacked.has(scene)) {
    const walls = Object.entries(scene.walls).reverse();
    unpacked.set(scene, walls.map(([name, own]) => [name, floats(own.points), floats(own.spread)]));
  }
  return unpacked.get(scene).map(([structure, points, spread]) => {
    const count = spread.length / scene.frames;
    const at = (k) => 2 * (frame * count + k);
    return {
      structure,
      points: Array.from({ length: count }, (_, k) => [points[at(k)], points[at(k) + 1]]),
      spread: [...spread.subarray(frame * count, (frame + 1) * count)],
    };
  }).filter((wall) => Number.isFinite(wall.points[0][0]));
}

/** Of things with a `place`, the nearest within `reach`. One with a `head` start wins a near tie. */
export function nearest(things, place, reach) {
  let best = null;
  let least = reach;
  for (const thing of things) {
    const gap = distance(thing.place, place) - (thing.head ?? 0);
    if (gap <= least) [best, least] = [thing, gap];
  }
  return best;
}
