// Walls, pins and lines, drawn at places on the canvas.

export const COLOURS = { cavity: "#ffd21f", myocardium: "#35c9ff", atrium: "#ff6fb5" };
export const HAND = "#7dffb0";

export const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

function through(places, path = new Path2D()) {
  places.forEach((place, k) => k ? path.lineTo(...place) : path.moveTo(...place));
  path.closePath();
  return path;
}

export function drawOutline(pen, places, colour, { width = 1.6, dashes = [] } = {}) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke(through(places));
  pen.setLineDash([]);
}

/** A band that reaches `reaches[k]` to either side of each place. */
export function drawBand(pen, places, reaches, colour) {
  const side = (sign) =>
    places.map(([x, y], k) => {
      const [before, after] = [places.at(k - 2), places[(k + 2) % places.length]];
      const share = sign * reaches[k] / (distance(before, after) || 1);
      return [x + (after[1] - before[1]) * share, y - (after[0] - before[0]) * share];
    });
  pen.fillStyle = `${colour}2e`;
  pen.fill(through(side(-1), through(side(1))), "evenodd");
}

export function drawDot(pen, place, colour, radius = 4.5) {
  pen.beginPath();
  pen.arc(...place, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: colour, strokeStyle: "#000", lineWidth: 1.5 });
  pen.fill();
  pen.stroke();
}
