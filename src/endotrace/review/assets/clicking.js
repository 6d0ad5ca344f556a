// The page in `endotrace click`.

import { byId } from "./dom.js";
import { command } from "./keys.js";
import { prompt } from "./notices.js";
import { drawPicked, Picking } from "./picking.js";

const STEPS = [
  { step: "Click the centre of the blood pool.", hint: "The clip is at mid-phase." },
  { step: "Click toward the apex,", hint: "or in a short axis toward the right ventricle." },
];

export class Clicking {
  #tool = null;
  #seen = new Set();

  constructor(bench) {
    this.bench = bench;
  }

  addCommands() {
    const { bench } = this;
    const { viewer, worklist } = bench;
    const undo = () => {
      if (!(bench.scene && this.#tool.undo())) bench.goBack();
      bench.redraw();
    };
    command({
      keys: ["Backspace", "Z"],
      button: "undo",
      help: "Undo a click, or go back a clip",
      act: undo,
    });
    byId("undo").dataset.key = "Z";
    command({ keys: ["S"], help: "Skip this clip", act: () => this.#goOn(worklist.following()) });
    command({ keys: ["Q", "Escape"], button: "finish", help: "Finish", act: () => bench.finish() });
    bench.command(
      ["Enter"],
      null,
      "Click at the crosshair",
      () => viewer.crosshair && this.#tool.click(viewer.crosshair),
    );
  }

  firstFrame(scene) {
    return scene.middle;
  }

  opened() {
    const { bench } = this;
    const save = async ([centre, toward]) => {
      const following = bench.worklist.following();
      if (await bench.save({ centre, toward })) this.#goOn(following);
    };
    const earlier = (pen) =>
      drawPicked(pen, bench.scene.clicks.map((point) => bench.viewer.place(point)), "#96a3b0");
    this.#tool = new Picking(bench, STEPS.length, save, earlier);
  }

  zoomPoint() {
    return [this.bench.scene.height / 2, this.bench.scene.width / 2];
  }

  chooseTool() {
    this.bench.viewer.tool = this.bench.scene ? this.#tool : {};
  }

  render() {
    if (this.bench.scene) prompt(STEPS[Math.min(this.#tool.points.length, 1)]);
  }

  /** The command ends once every clip has been clicked or skipped. */
  #goOn(following) {
    const { bench } = this;
    this.#seen.add(bench.index);
    const left = bench.worklist.lines.filter((line) =>
      line.status === "unclicked" && !this.#seen.has(line.index)
    );
    if (!left.length) bench.finish();
    else bench.open(this.#seen.has(following) ? left[0].index : following ?? left[0].index);
  }
}
