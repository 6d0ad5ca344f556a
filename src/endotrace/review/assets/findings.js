// The open clip's figures, flags and notes. The server has measured them all.

import { byId, element, sentence, setText } from "./dom.js";
import { statusName } from "./worklist.js";

export const VIEWS = ["4CH", "2CH", "3CH", "PSAX", "PLAX"];

const FIGURES = [
  ["edv_ml", "EDV", " ml"],
  ["esv_ml", "ESV", " ml"],
  ["stroke_volume_ml", "Stroke volume", " ml"],
  ["gls_percent", "Longitudinal strain", "%"],
  ["gcs_percent", "Circumferential strain", "%"],
  ["la_volume_ml", "LA volume", " ml"],
  ["heart_rate_bpm", "Heart rate", " bpm"],
];
const FLAGS = {
  "atrium-cut-off": "The atrium reaches the edge of the image",
  "colour-doppler": "This is a colour Doppler clip",
  "empty-frames": "Some frames have no contour",
  "frame-jumps": "The contour jumps between frames",
  "implausible-shape": "The cavity's size or shape is unusual",
  "irregular-beats": "The beats disagree",
  "m-mode": "This is an M-mode picture",
  "no-convergence": "The contour did not settle",
  "no-credible-beat": "The motion does not look like a heartbeat",
  "other-view": "It looks like another view than the one stated",
  "partial-beat": "No beat is whole",
  "side-by-side": "There are two images side by side",
  "spectral-doppler": "This is a spectral Doppler picture",
  "stated-frames-off": "ED and ES seem to miss the extremes",
  "uncertain-boundary": "The model is unsure of the wall",
  "unlike-training": "The clip is unlike those that were learned from",
};

const rounded = (value) => String(Math.round(value)).replace("-", "−");
let shown;

export function showFindings(scene, line) {
  setText("status", line ? statusName(line.status) : "");
  byId("status").dataset.status = line?.status;
  setText(
    "unwritten",
    scene && line.problem ? `Its results could not be written: ${line.problem}` : "",
  );
  if (scene === shown) return;
  shown = scene;
  byId("findings").style.visibility = scene ? "" : "hidden";
  if (!scene) return;
  const { figures } = scene;
  const [key, name] = scene.apical || !scene.view && scene.byHand
    ? ["ef", "Ejection fraction"]
    : ["fac", "Fractional area change"];
  const [value, low, high] = ["", "_low", "_high"].map((part) =>
    figures[`${key}${part}_percent`] ?? null
  );
  setText("headline-name", name);
  setText("headline-value", value === null ? "–" : `${rounded(value)}%`);
  setText("interval", low === null ? "" : `90% interval: ${rounded(low)} to ${rounded(high)}`);
  const known = FIGURES.filter(([column]) => Number.isFinite(figures[column]));
  byId("figures").replaceChildren(
    ...known.flatMap((
      [column, label, unit],
    ) => [element("dt", label), element("dd", rounded(figures[column]) + unit)]),
  );
  byId("flags").replaceChildren(...scene.flags.map((flag) => element("li", FLAGS[flag] ?? flag)));
  byId("note-lines").replaceChildren(...scene.notes.map((note) => element("li", sentence(note))));
  byId("notes").hidden = !scene.notes.length;
  const views = [...new Set([scene.view, ...VIEWS])].map((view) =>
    new Option(view || "not set", view)
  );
  byId("view").replaceChildren(...views);
  setText("pixel", scene.pixelMm ? `${scene.pixelMm.toPrecision(3)} mm` : "not set");
  byId("scale").hidden = scene.fileHasScale;
}
