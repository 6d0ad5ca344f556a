// The page in `endotrace review`: which tool is in hand, and what each command asks of the server.

import { Curve } from "./curve.js";
import { byId, counted } from "./dom.js";
import { showFindings, VIEWS } from "./findings.js";
import { command, explain } from "./keys.js";
import { drawOutline } from "./marks.js";
import { prompt, toast, trouble } from "./notices.js";
import { Picking } from "./picking.js";
import { Pinning } from "./pinning.js";
import { post } from "./server.js";
import { clicksToTrace, endTracedAt, tracingStep, untracedEnd, wallStep } from "./steps.js";
import { canTrain, showTraining } from "./training.js";
import { nearest, wallsIn } from "./walls.js";

const WALK_POINTS = 4;

export class Reviewing {
  /** The tracing that has been begun or offered: {frame, apical, asked, tool}. */
  #tracing = null;
  #scaling = null;
  #endScaling = () => {};

  constructor(bench) {
    this.bench = bench;
    this.pinning = new Pinning(bench);
    this.curve = new Curve(byId("curve"), bench, (end, frame) => this.#setEnd(end, frame));
  }

  addCommands() {
    this.#addVerdicts();
    this.#addEditing();
    this.#addPointing();
  }

  firstFrame(scene) {
    return scene.ed[0] ?? 0;
  }

  opened() {
    this.#tracing = this.#scaling = null;
    this.pinning.hidden = false;
  }

  zoomPoint() {
    const { scene } = this.bench;
    const points = this.#cavity() ?? [[scene.height / 2, scene.width / 2]];
    return [0, 1].map((axis) =>
      points.reduce((sum, point) => sum + point[axis], 0) / points.length
    );
  }

  /** Whether the open clip must be asked for again. */
  polled(before) {
    const { model, problems } = this.bench.state;
    const failure = problems.tables ?? problems.sheet;
    trouble(
      "outputs",
      failure && `Your edits are saved, but not all of the results could be written: ${failure}`,
    );
    const trained = model?.file !== before.model?.file;
    if (trained) {
      toast("The new model is ready, and is proposing the clips that are not yet accepted.");
    }
    return trained;
  }

  /** Take up the tool that the frame calls for. */
  chooseTool() {
    const { scene, player, viewer } = this.bench;
    if (
      this.#tracing &&
      (this.#tracing.frame !== player.frame || this.#tracing.apical !== scene?.apical)
    ) {
      this.#tracing = null;
    }
    const untraced = scene?.byHand && scene.view && !scene.status && !scene.correction &&
      !this.#cavity();
    if (untraced && !this.#tracing && untracedEnd(scene)) this.#beginTracing(false);
    if (this.#tracing && !this.#tracing.asked && !untraced) this.#tracing = null;
    viewer.tool = scene ? this.#scaling ?? this.#tracing?.tool ?? this.pinning : {};
  }

  render() {
    const { scene, state, worklist, index } = this.bench;
    showFindings(scene, worklist.lines[index]);
    showTraining(state);
    this.curve.draw();
    const drawable = scene && !scene.correction;
    const enabled = {
      undo: scene?.canUndo || this.bench.viewer.tool.points?.length,
      redo: scene?.canRedo,
      trace: drawable && scene.view,
      "start-again": drawable && scene.canStartAgain,
      accept: scene && !scene.obstacle,
      reject: scene,
    };
    for (const [id, on] of Object.entries(enabled)) byId(id).disabled = !on;
    byId("hide").ariaPressed = !this.pinning.hidden;
    const measuring = Boolean(scene) && this.#scaling?.points.length === 2;
    if (byId("scale-form").hidden === measuring) {
      byId("scale-form").hidden = !measuring;
      if (measuring) byId("distance").select();
    }
    if (scene) prompt(this.#step());
  }

  #step() {
    const { scene, state, player, worklist } = this.bench;
    if (this.#scaling?.points.length === 2) return { step: "How far apart are they?" };
    if (this.#scaling) {
      return { step: "Set the scale: click two marks of the depth ruler.", hint: "Esc cancels." };
    }
    if (this.#tracing) {
      const step = tracingStep(scene, player.frame, this.#tracing.tool.points.length);
      const fresh = !scene.canStartAgain && !this.#tracing.tool.points.length;
      if (fresh && !state.model && canTrain(state)) {
        const choices = [{ label: "Train now", key: "M", act: () => this.#train() }];
        return {
          step: `A model can now learn from ${counted(state.subjects, "subject")}.`,
          hint: `Or go on. ${step.step}`,
          choices,
        };
      }
      return step;
    }
    if (scene.byHand && !scene.view && !scene.status) {
      const choices = VIEWS.map((view, k) => ({
        label: view,
        key: k + 1,
        act: () => this.#setView(view),
      }));
      return { step: "Which view is this?", choices };
    }
    if (scene.status && !worklist.remaining) {
      const choices = [{ label: "Finish", act: () => this.bench.finish() }];
      return { step: "Every clip is done.", hint: "You can still open any of them.", choices };
    }
    if (scene.byHand && !scene.status && !this.#cavity()) {
      return {
        step: "This frame is not traced.",
        hint: "D and S show ED and ES, and T traces this one too.",
      };
    }
    return wallStep(scene);
  }

  #cavity(frame = this.bench.player.frame) {
    return wallsIn(this.bench.scene, frame).find((wall) => wall.structure === "cavity")?.points;
  }

  #beginTracing(asked) {
    const { bench } = this;
    const frame = bench.player.frame;
    const save = async (points) => {
      const phase = endTracedAt(bench.scene, frame);
      if (await bench.save({ do: "trace", frame, points, phase })) this.#tracing = null;
    };
    const others = (pen) => {
      for (const other of Object.keys(bench.scene.traces)) {
        const places = this.#cavity(Number(other)).map((point) => bench.viewer.place(point));
        drawOutline(pen, places, "#ffd21f", { width: 1, dashes: [3, 5] });
      }
    };
    const tool = new Picking(bench, clicksToTrace(bench.scene), save, others);
    this.#tracing = { frame, apical: bench.scene.apical, asked, tool };
  }

  /** The depth ruler lies outside the sector, so the whole picture shows meanwhile. */
  #beginScaling() {
    const { bench } = this;
    if (bench.scene.fileHasScale || this.#scaling) return;
    const whole = bench.player.whole;
    bench.player.showWhole(true);
    this.#scaling = new Picking(bench, 2, () => new Promise(() => {}));
    this.#endScaling = () => {
      if (this.#scaling) bench.player.showWhole(whole);
      this.#scaling = null;
      bench.redraw();
    };
  }

  async #setScale() {
    const centimetres = Number(byId("distance").value.replace(",", "."));
    if (!(centimetres > 0)) return toast("Give the distance in centimetres, such as 5.", "refusal");
    const edit = { do: "scale", points: this.#scaling.points, millimetres: 10 * centimetres };
    if (await this.bench.save(edit)) this.#endScaling();
  }

  async #setView(view) {
    const before = this.bench.scene.view;
    const saved = await this.bench.save({ do: "view", view });
    if (saved && before && before !== view) toast(`The view is now ${view}. Z takes that back.`);
  }

  /** Of the nearest beat; or from there, of the next. */
  #goTo(end) {
    const { scene, player } = this.bench;
    const gap = (beat) =>
      Math.min(
        ...[scene.ed, scene.es].map((frames) =>
          Math.abs((frames[beat] ?? Infinity) - player.frame)
        ),
      );
    const [beat] = [...scene[end].keys()].sort((one, other) => gap(one) - gap(other));
    const there = scene[end][beat] === player.frame;
    player.go(scene[end][(beat + there) % scene[end].length]);
  }

  /** Moving one end on to the other swaps them. */
  #setEnd(end, frame) {
    const { scene } = this.bench;
    const other = end === "ed" ? "es" : "ed";
    const edit = { do: "ends", [`${end}_frame`]: frame };
    if (scene[other].includes(frame)) edit[`${other}_frame`] = scene[end][0];
    else if (scene[other].length === 1) edit[`${other}_frame`] = scene[other][0];
    return this.bench.save(edit);
  }

  async #train() {
    const { model, subjects } = this.bench.state;
    if (!canTrain(this.bench.state)) return;
    const fewer = `Replace a model of ${model?.subjects} subjects with one of only ${subjects}?`;
    if (subjects < model?.subjects && !confirm(fewer)) return;
    await post("train").catch((error) => toast(error.message, "refusal"));
    this.bench.poll();
  }

  async #decide(verdict) {
    const { bench } = this;
    const { index, scene } = bench;
    const { points, count } = bench.viewer.tool;
    if (verdict === "accept" && points?.length && points.length < count) {
      toast("Finish these points first, or take them back with Z.", "refusal");
      return;
    }
    const following = bench.worklist.following();
    // Edits that are still on their way are the person's own, and are accepted too.
    const stamp = () => (bench.index === index && bench.scene || scene).stamp;
    const saved = await bench.save(() =>
      verdict === "accept" ? { do: verdict, stamp: stamp() } : { do: verdict }
    );
    if (!saved || following === undefined || bench.index !== index) return;
    toast(`${scene.id} was ${verdict}ed. B goes back to it.`);
    bench.open(following);
  }

  #addVerdicts() {
    const { bench } = this;
    bench.command(["A"], "accept", "Accept, and go to the next clip", () => this.#decide("accept"));
    bench.command(["R"], "reject", "Reject, and go to the next clip", () => this.#decide("reject"));
    command({
      keys: ["M"],
      button: "train",
      help: "Train a model on the accepted clips",
      act: () => this.#train(),
    });
    byId("finish").addEventListener("click", () => bench.finish());
  }

  #addEditing() {
    const { bench } = this;
    const { player, viewer } = bench;
    const undo = () => viewer.tool.undo?.() || bench.save({ do: "undo" });
    bench.command(["Z", "Ctrl+Z"], "undo", "Undo", undo);
    bench.command(
      ["Y", "Ctrl+Y", "Ctrl+Shift+Z"],
      "redo",
      "Redo",
      () => bench.save({ do: "redo" }),
    );
    bench.command(["T"], "trace", "Trace this frame from a few points", () => {
      player.pause();
      if (!byId("trace").disabled) this.#beginTracing(true);
    });
    bench.command(
      ["X"],
      "start-again",
      "Reset to the model's proposal",
      () => bench.save({ do: "start-again" }),
    );
    for (const [end, key] of [["ed", "D"], ["es", "S"]]) {
      const name = end.toUpperCase();
      bench.command(
        [key],
        `to-${end}`,
        `Go to ${name}; again for the next beat`,
        () => this.#goTo(end),
      );
      bench.command(
        [`Shift+${key}`],
        null,
        `Make this frame ${name}`,
        () => this.#setEnd(end, player.frame),
      );
    }
    bench.command(
      ["C"],
      "hide",
      "Hide or show the contour",
      () => this.pinning.hidden = !this.pinning.hidden,
    );
    VIEWS.forEach((view, k) => bench.command([`${k + 1}`], null, "", () => this.#setView(view)));
    explain(`1 to ${VIEWS.length}`, `Set the view: ${VIEWS.join(", ")}`);
    byId("view").addEventListener("change", ({ target }) => {
      target.blur();
      this.#setView(target.value);
    });
    bench.command(
      ["L"],
      "scale",
      "Set the scale, where the file has none",
      () => this.#beginScaling(),
    );
    byId("scale-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#setScale();
    });
    bench.command(["Escape"], null, "Cancel", () => {
      viewer.cancel();
      viewer.crosshair = this.#tracing = null;
      this.#endScaling();
    });
  }

  #addPointing() {
    const { bench } = this;
    const { viewer } = bench;
    const walk = (step) => {
      const points = this.#cavity();
      if (!points) return;
      const grips = points.map((point, along) => ({ place: point, along }));
      const { along } = nearest(grips, viewer.crosshair ?? points[0], Infinity);
      viewer.crosshair = points.at((along + step) % points.length);
    };
    bench.command(["]"], null, "", () => walk(-WALK_POINTS), true);
    bench.command(["["], null, "", () => walk(WALK_POINTS), true);
    explain("[ and ]", "Walk the crosshair along the wall");
    bench.command(["Enter"], null, "Put a pin or a point at the crosshair", () => {
      const { tool, crosshair } = viewer;
      if (crosshair) {
        (tool.click ?? tool.doubleClick).call(tool, viewer.point(viewer.place(crosshair)));
      }
    });
    bench.command(
      ["Delete", "Backspace"],
      null,
      "Remove the pin under the pointer; or right-click it",
      () => {
        const place = viewer.crosshair ? viewer.place(viewer.crosshair) : viewer.pointer;
        if (!viewer.tool.undo?.() && place) viewer.tool.remove?.(place);
      },
    );
    explain("Double-click", "Pin the wall there, however far away it is");
  }
}
