// The model, its validation, and what training would add.

import { byId, counted, element, setText } from "./dom.js";

let began = null;

export const canTrain = (state) => state.subjects > 0 && !state.stages;

export function showTraining(state) {
  const { model, stages } = state;
  began = stages ? began ?? Date.now() : null;
  const views = model?.views.filter(Boolean).join(", ");
  const learned = model &&
    `Learned from ${counted(model.subjects, "subject")}${views && ` (${views})`}.`;
  const seconds = Math.round((Date.now() - began) / 1000);
  setText(
    "model",
    stages
      ? `Training, ${seconds} s: ${stages.at(-1) ?? "saving your work"}…`
      : learned ?? "None yet.",
  );
  byId("model").title = model?.file ?? "";
  byId("training-progress").hidden = !stages;
  setText("training-next", stages ? "You can go on working." : advice(state));
  setText("training-problem", state.problems.training ?? state.doubts.join("\n"));
  setText("train", state.subjects ? `Train on ${counted(state.subjects, "subject")}` : "Train");
  byId("train").disabled = !canTrain(state);
  byId("train").classList.toggle("primary", canTrain(state) && worthTraining(state));
  const lines = model?.validation ?? [];
  byId("validation").hidden = !lines.length || Boolean(stages);
  if (byId("validation-lines").textContent !== lines.join("")) {
    byId("validation-lines").replaceChildren(...lines.map((line) => element("p", line)));
  }
}

const worthTraining = ({ model, subjects, newSubjects }) =>
  !model || newSubjects > 0 && subjects > model.subjects;

function advice(state) {
  const { model, subjects, newSubjects, waitingViews, droppedStructures } = state;
  const lines = [];
  if (!subjects) lines.push("Accept two subjects of one view to train on them.");
  else if (model && subjects < model.subjects) {
    lines.push("A model from so few may be worse than this one.");
  } else if (model && newSubjects) {
    lines.push(`${counted(newSubjects, "more subject")} to learn from.`);
  }
  for (const view of subjects ? waitingViews : []) {
    lines.push(`${view || "No view"} needs a second subject.`);
  }
  if (droppedStructures.length) {
    lines.push(
      `Not every tracing has the ${droppedStructures.join(" and ")}, so that will not be learned.`,
    );
  }
  return lines.join(" ");
}
