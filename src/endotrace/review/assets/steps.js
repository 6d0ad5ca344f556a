// What a person should do next with the open clip.

import { sentence } from "./dom.js";

const ENDS = { ed: "end-diastole", es: "end-systole" };
const APICAL_CLICKS = [
  "one mitral hinge",
  "the other hinge",
  "the apex",
  // The first three say nothing of the cavity's width, and so of the ejection fraction.
  "the middle of one wall",
  "the middle of the other wall",
];
const ROUND_CLICKS = 4;

export const clicksToTrace = (scene) => scene.apical ? APICAL_CLICKS.length : ROUND_CLICKS;

/** With no model: "ed" or "es" if that is still to be traced. */
export function untracedEnd(scene) {
  if (!scene.byHand || (scene.frames === 1 && 0 in scene.traces)) return undefined;
  return ["ed", "es"].find((end) => !scene[end].some((frame) => frame in scene.traces));
}

/** The end that a tracing of this frame would become. */
export function endTracedAt(scene, frame) {
  if (scene.frames === 1 || !untracedEnd(scene)) return undefined;
  return ["ed", "es"].find((end) => scene[end].includes(frame)) ?? untracedEnd(scene);
}

export function tracingStep(scene, frame, clicks) {
  const end = endTracedAt(scene, frame);
  const target = scene.apical
    ? APICAL_CLICKS[Math.min(clicks, APICAL_CLICKS.length - 1)]
    : `point ${Math.min(clicks + 1, ROUND_CLICKS)} of ${ROUND_CLICKS} around the wall`;
  const finding = end && !clicks && !scene[end].includes(frame);
  if (scene.tracedInSheet && !scene.canStartAgain && !clicks) {
    return {
      step: "Your sheet already has a tracing of this clip.",
      hint: `To trace it anew, click ${target}.`,
    };
  }
  const size = end === "ed" ? "largest" : "smallest";
  return {
    step: `Trace ${ENDS[end] ?? "this frame"}: click ${target}.`,
    hint: finding
      ? `First step with ← and → to where the cavity is ${size}.`
      : clicks
      ? "Z takes a point back."
      : "",
  };
}

export function wallStep(scene) {
  if (scene.status === "accepted") {
    return { step: "Accepted.", hint: "No later model changes it. An edit opens it again." };
  }
  if (scene.status === "rejected") {
    return {
      step: "Rejected.",
      hint: "It gives no figures for its subject, and is not learned from.",
    };
  }
  if (scene.correction) {
    return {
      step: "Corrected in another program: accept or reject it.",
      hint: `It cannot be pinned while ${scene.correction} holds that correction.`,
    };
  }
  const end = untracedEnd(scene);
  if (end) {
    const how = scene[end].length ? `press ${end === "ed" ? "D" : "S"}` : "step with ← and →";
    return {
      step: "Drag the wall until it fits.",
      hint: `Then ${how} to go to ${ENDS[end]}, and trace it.`,
    };
  }
  if (scene.obstacle) return { step: sentence(scene.obstacle) };
  return {
    step: scene.byHand
      ? "Drag the wall until it fits, then accept."
      : "Drag the wall where it is wrong, then accept.",
    hint: scene.viewAssumed
      ? `Change the view if it is not ${scene.view}.`
      : "D and S show ED and ES.",
  };
}
