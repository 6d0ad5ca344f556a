// What both commands share: the worklist, the open clip, its player, and the saving of edits.

import { byId, counted, sentence, setText } from "./dom.js";
import { command, explain } from "./keys.js";
import { hasTrouble, prompt, toast, trouble } from "./notices.js";
import { Player } from "./player.js";
import { get, post } from "./server.js";
import { Viewer } from "./viewer.js";
import { Worklist } from "./worklist.js";

const POLL_MS = 800;
const ZOOM_STEP = 1.3;
const CROSSHAIR_STEP_PX = 4;

export class Bench {
  /** The server's last word on the study, and on the open clip. */
  state = null;
  scene = null;
  index = null;
  /** A `Reviewing` or a `Clicking`. */
  mode = null;
  #visited = [];
  #saves = Promise.resolve();
  #unsaved = 0;
  #answers = 0;
  #failures = 0;
  #problem = "";
  #drawing = 0;
  #finished = false;

  constructor() {
    this.player = new Player(() => this.redraw());
    this.viewer = new Viewer(byId("picture"), () => this.redraw());
    this.worklist = new Worklist((index) => this.open(index));
    globalThis.addEventListener("beforeunload", (event) => this.#unsaved && event.preventDefault());
  }

  async start(mode, state) {
    this.mode = mode;
    this.#addCommands();
    mode.addCommands();
    this.state = state;
    this.worklist.update(state);
    const last = Number.parseInt(location.hash.slice(1));
    if (last in this.worklist.lines) this.open(last);
    else await this.poll();
    while (!this.#finished) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (!this.#finished) await this.poll();
    }
  }

  async poll() {
    const [before, index, line] = [this.state, this.index, this.worklist.lines[this.index]];
    try {
      this.state = await get(`state/${this.worklist.version}`);
      trouble("server");
    } catch (error) {
      if (!this.#finished) trouble("server", `${error.message}.`);
      return this.redraw();
    }
    this.worklist.update(this.state);
    const now = this.worklist.lines[index];
    const changed = this.mode.polled?.(before) || (now !== line && now.stamp !== this.scene?.stamp);
    if (this.index === null) {
      if (!this.state.sorting) this.open(this.worklist.following() ?? 0);
    } else if (changed && index === this.index) this.#refresh();
    this.redraw();
  }

  async open(index, { remember = true } = {}) {
    if (index === undefined) return;
    if (remember && this.index !== null && index !== this.index) this.#visited.push(this.index);
    this.index = index;
    this.scene = null;
    this.#problem = "";
    this.player.close();
    this.viewer.open(null);
    this.worklist.select(index);
    history.replaceState(null, "", `#${index}`);
    await this.#saves;
    await this.#refresh();
    const following = this.worklist.following();
    if (following !== undefined) post(`clips/${following}/prepare`).catch(() => {});
  }

  goBack() {
    this.open(this.#visited.pop(), { remember: false });
  }

  /** Edits go one at a time, in order. `edit` may be a function, which is called in its turn.
   * Resolves to whether it was saved. */
  save(edit, index = this.index) {
    const failures = this.#failures;
    this.#unsaved++;
    this.redraw();
    return this.#saves = this.#saves.then(async () => {
      try {
        const scene = await post(`clips/${index}/edits`, edit instanceof Function ? edit() : edit);
        // A failure that came after this edit was made has not been seen yet.
        if (failures === this.#failures) trouble("save");
        this.#answers++;
        this.state.pending ||= 1;
        if (index === this.index && this.scene) this.scene = scene;
        return true;
      } catch (error) {
        const id = this.worklist.lines[index].id;
        if (error.refused) toast(sentence(error.message), "refusal");
        else {
          this.#failures++;
          const text = `Your last edit of ${id} was NOT saved: ${error.message}.`;
          trouble("save", text, () => this.save(edit, index));
        }
        return false;
      } finally {
        this.#unsaved--;
        this.redraw();
      }
    }).then((saved) => {
      this.poll();
      if (!saved) this.#refresh();
      return saved;
    });
  }

  async finish() {
    await this.#saves;
    this.#finished = true;
    this.player.close();
    await post("finish").catch(() => {});
    byId("finished").hidden = false;
    if (this.state.folder) {
      setText("results", `The tables, masks and pictures are in ${this.state.folder}`);
    }
  }

  redraw() {
    this.#drawing ||= requestAnimationFrame(() => {
      this.#drawing = 0;
      if (this.state) this.#render();
    });
  }

  /** Another tab, another program or a new model may have changed the open clip. */
  async #refresh() {
    const [index, answers] = [this.index, this.#answers];
    const scene = await get(`clips/${index}`).catch((error) => error);
    if (index !== this.index || (this.scene && answers !== this.#answers)) return;
    if (scene instanceof Error) {
      if (!this.scene) this.#problem = scene.message;
    } else if (this.scene) {
      const proposed = this.scene.byHand && !scene.byHand && !this.scene.canStartAgain;
      this.scene = scene;
      if (proposed) this.player.go(this.mode.firstFrame(scene));
    } else {
      this.scene = scene;
      this.#problem = "";
      this.viewer.open(scene);
      this.player.open(index, scene, this.mode.firstFrame(scene));
      this.mode.opened();
    }
    this.redraw();
  }

  #render() {
    const { player, scene } = this;
    this.mode.chooseTool();
    this.viewer.draw(player.picture);
    setText("clip-id", this.worklist.lines[this.index]?.id ?? "");
    setText("play", player.playing ? "Pause" : "Play");
    setText("unreadable", this.#problem);
    byId("unreadable").hidden = !this.#problem;
    const ends = ["ed", "es"].filter((end) => scene?.[end]?.includes(player.frame));
    const frame = [
      `Frame ${player.frame + 1} of ${player.count}`,
      ...ends.map((end) => end.toUpperCase()),
    ];
    if (player.whole) frame.push("whole picture");
    setText("frame", scene ? frame.join(" · ") : "");
    const pending = this.state.pending > 1 ? counted(this.state.pending, "clip") : "the results";
    const saved = this.state.pending ? `Saved · updating ${pending}` : "All saved";
    setText("saving", hasTrouble() ? "" : this.#unsaved ? "Saving…" : saved);
    if (this.#problem) {
      prompt({
        step: "This clip cannot be opened.",
        hint: "The others are not affected: go on with N.",
      });
    } else if (!scene) {
      prompt({ step: this.index === null ? "Putting the clips in order…" : "Opening…" });
    }
    this.mode.render();
    const ready = this.#problem || player.picture || this.#finished;
    document.body.ariaBusy = Boolean(this.#unsaved || !ready);
  }

  /** A command that needs an open clip. */
  command(keys, button, help, act, repeats = false) {
    const guarded = () => {
      this.mode.chooseTool();
      if (this.scene) act();
      this.mode.chooseTool();
      this.redraw();
    };
    command({ keys, button, help, act: guarded, repeats });
  }

  #addCommands() {
    const { player, viewer, worklist } = this;
    const next = () => this.open(worklist.following() ?? worklist.neighbour(1));
    command({ keys: ["N"], button: "next", help: "Next clip still to do", act: next });
    command({ keys: ["B"], help: "Back to the clip before", act: () => this.goBack() });
    for (
      const [key, step, help] of [["ArrowUp", -1, "Clip above"], ["ArrowDown", 1, "Clip below"]]
    ) {
      command({ keys: [key], help, act: () => this.open(worklist.neighbour(step)) });
    }
    this.command([" "], "play", "Play or pause", () => player.toggle());
    this.command(["ArrowLeft"], "back", "Previous frame", () => player.go(player.frame - 1), true);
    this.command(["ArrowRight"], "forward", "Next frame", () => player.go(player.frame + 1), true);

    const zoom = (factor) =>
      viewer.zoomBy(factor, viewer.place(viewer.crosshair ?? this.mode.zoomPoint()));
    this.command(
      ["+", "="],
      "zoom-in",
      "Zoom in; or use the wheel, and drag to pan",
      () => zoom(ZOOM_STEP),
      true,
    );
    this.command(["-"], "zoom-out", "Zoom out", () => zoom(1 / ZOOM_STEP), true);
    this.command(["0"], "fit", "Fit the picture", () => viewer.fit());
    const slider = byId("brightness");
    const brighten = (steps) => {
      slider.stepUp(steps);
      viewer.brightness = slider.valueAsNumber;
      this.redraw();
    };
    slider.addEventListener("input", () => brighten(0));
    this.command(["."], null, "Brighter", () => brighten(1), true);
    this.command([","], null, "Darker", () => brighten(-1), true);
    this.command(
      ["W"],
      null,
      "Whole picture, with its ECG and any burned-in name",
      () => player.showWhole(!player.whole),
    );

    for (
      const [key, right, down] of [["Left", -1, 0], ["Right", 1, 0], ["Up", 0, -1], ["Down", 0, 1]]
    ) {
      const move = () => viewer.moveCrosshair(right * CROSSHAIR_STEP_PX, down * CROSSHAIR_STEP_PX);
      this.command([`Shift+Arrow${key}`], null, "", move, true);
    }
    explain("Shift+arrows", "Move a crosshair, in place of the mouse");
    command({
      keys: ["?"],
      button: "help",
      help: "This list",
      act: () => byId("keys").showModal(),
    });
  }
}
