// A chart whose sliders work, and on which the reader draws, picks and steps back. Its scores come from a source.

/** @import {Stages} from "./chances.js" */
/** @import {Place, Row, Showing, Wording} from "./rows.js" */
import { countReaching, fittedAxis } from "./chances.js";
import { all, button, make, one } from "./dom.js";
import { count, percent } from "./numbers.js";
import { BARS, Scores } from "./rows.js";
import { Sliders } from "./sliders.js";

/**
 * @typedef {object} Taken A token that has joined the text.
 * @property {number} rank
 * @property {string} label
 * @property {Place} place It has no ladder if the text, or the recording, ends there.
 * @property {string} remark Anything that the reader must know about it.
 * @typedef {object} Source
 * @property {(place: Place, rank: number) => Promise<Taken>} take
 * @property {?(place: Place, rank: number) => boolean} goesOn Whether there is a chart after that token. It is null if there always is.
 * @property {(place: Place) => ?Promise<Taken>} [before] The place before the first of the path, if there is one.
 * @property {(position: number) => number} random The random number for a draw at this position of the path.
 * @property {() => void} stepBack Called at each step back, after which the random numbers must be others.
 * @typedef {Showing & {stages: Stages, axis: number, dealt: number[]}} ChartData
 */

const DEAL = 100;
const DRAW_MILLISECONDS = 900;

/** It sends a "chart" event from its figure after every change. */
export class Chart {
  /**
   * @param {HTMLElement} figure
   * @param {ChartData} data
   * @param {Wording} wording
   * @param {Source} source
   * @param {Taken[]} path From the first place to the one at which the chart starts.
   * @param {Stages} stops Values that the sliders must be able to reach.
   */
  constructor(figure, data, wording, source, path, stops = []) {
    this.figure = figure;
    this.data = data;
    this.wording = wording;
    this.source = source;
    this.start = path;
    this.path = path;
    /** @type {Stages} */
    this.stages = data.stages.map(([field, value]) => [field, value]);
    this.scores = new Scores(this.place, this.stages);
    this.axis = data.axis;
    /** @type {?{value: number, rank: number}} The draw that is being shown. */
    this.drawn = null;
    /** The ranks that the last deal has picked. */
    this.dealt = data.dealt;
    /** @type {Promise<void>} Each move waits for the one before it. */
    this.moves = Promise.resolve();
    this.waitingMoves = 0;
    /** Ends the showing of a draw early. */
    this.hurry = () => {};
    this.sliders = new Sliders(wording.sliders, this.stages, () => this.slid(), stops);
    this.bars = one(figure, ".bars");
    this.bars.replaceChildren();
    this.bars.addEventListener("keydown", (event) => this.moveFocus(event));
    this.strip = make("div", "strip");
    this.marker = make("div", "marker", "▲");
    this.status = make("p", "status");
    this.status.setAttribute("role", "status");
    const buttons = make(
      "div",
      "buttons",
      button("draw", "Draw a token", () => this.inTurn(() => this.draw())),
      button("back", "Step back", () => this.inTurn(() => this.back())),
      button("deal", "Draw 100 times", () => this.inTurn(() => this.deal())),
      button("reset", "Reset", () => this.inTurn(() => this.reset())),
    );
    const track = make("div", "draw-strip", this.strip, this.marker);
    track.setAttribute("aria-hidden", "true");
    one(figure, "figcaption").before(make("div", "controls", track, this.status, buttons, this.sliders.element));
    this.invite();
    this.show();
  }

  /** @returns {Place} */
  get place() {
    return this.path[this.path.length - 1].place;
  }

  /** @returns {boolean} Whether the reader can't use it, as while a question about it is open. */
  get isHeld() {
    return this.figure.classList.contains("held");
  }

  /**
   * @param {() => void | Promise<void>} move
   * @returns {Promise<void>}
   */
  inTurn(move) {
    this.waitingMoves++;
    this.hurry();
    this.moves = this.moves.then(async () => {
      this.waitingMoves--;
      try {
        await move();
      } catch (error) {
        this.drawn = null;
        this.say(error instanceof Error ? error.message : String(error));
      }
      this.show();
    });
    return this.moves;
  }

  /** @param {string} words */
  say(words) {
    this.status.textContent = words;
  }

  invite() {
    this.say(`Tap a word to pick it, or draw one.${this.source.goesOn ? " The recording goes on after the words with a ›." : ""}`);
  }

  /** @param {Taken[]} path */
  go(path) {
    this.path = path;
    this.scores = new Scores(this.place, this.stages);
    this.axis = fittedAxis(this.scores.weighed.chances[0]);
    this.drawn = null;
    this.dealt = [];
  }

  slid() {
    this.hurry();
    this.scores.follow();
    this.dealt = [];
    const { chances } = this.scores.weighed;
    if (this.place.ladder) {
      this.say(`${this.place.labels[0]} has ${percent(chances[0])}. ${count(chances.length)} of ${count(this.scores.gaps.length)} tokens can be drawn.`);
    }
    this.show();
  }

  async draw() {
    if (!this.place.ladder) return this.say("There is nothing to draw from here. Step back to draw again.");
    const value = this.source.random(this.path.length - 1);
    const rank = countReaching(this.scores.weighed.chances, value);
    const taken = await this.source.take(this.place, rank);
    this.dealt = [];
    this.drawn = { value, rank };
    this.say(`The random number ${Math.min(value, 0.99).toFixed(2)} fell on ${taken.label}. ${taken.remark}`.trim());
    if (this.waitingMoves === 0) {
      this.show();
      await new Promise((resolve) => {
        this.hurry = () => resolve(null);
        setTimeout(this.hurry, DRAW_MILLISECONDS);
      });
    }
    this.go([...this.path, taken]);
  }

  /** @param {number} rank */
  async pick(rank) {
    if (!this.place.ladder) return;
    const taken = await this.source.take(this.place, rank);
    this.say(`You picked ${taken.label}. ${taken.remark}`.trim());
    this.go([...this.path, taken]);
  }

  async back() {
    const earlier = this.path.length === 1 ? await this.source.before?.(this.place) : null;
    if (this.path.length === 1 && !earlier) return this.say("This is the start of the text.");
    this.source.stepBack();
    this.go(earlier ? [earlier] : this.path.slice(0, -1));
    this.invite();
  }

  deal() {
    if (!this.place.ladder) return;
    this.dealt = Array.from({ length: DEAL }, () => countReaching(this.scores.weighed.chances, Math.random()));
    this.say(`${this.place.labels[0]} won ${this.dealt.filter((rank) => rank === 1).length} of ${DEAL}.`);
  }

  reset() {
    this.sliders.set(this.data.stages);
    this.go(this.start);
    this.axis = Math.max(this.axis, this.data.axis);
    this.invite();
  }

  /**
   * The arrows move among the words, of which only one is reached with Tab.
   * @param {KeyboardEvent} event
   */
  moveFocus(event) {
    const rows = all(this.bars, "button");
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const next = step && rows[rows.indexOf(/** @type {HTMLElement} */ (event.target)) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }

  show() {
    one(this.figure, ".reply").textContent = this.place.reply;
    one(this.figure, ".settings").textContent = this.sliders.inWords();
    one(this.figure, ".back").setAttribute("aria-disabled", String(this.path.length === 1 && this.place.reply === ""));
    this.figure.classList.toggle("ended", !this.place.ladder);
    one(this.figure, ".ending-note").textContent = this.place.ladder ? "" : this.path[this.path.length - 1].remark;
    if (this.place.ladder) {
      const rows = this.scores.rows(this.data, this.wording, this.dealt);
      // The scale holds still, so that flattening can be seen, unless a bar outgrows it.
      this.axis = Math.max(this.axis, rows[0].chance);
      this.showRows(rows);
      this.showStrip(rows);
    }
    one(this.figure, ".mask-note").hidden = !`${this.place.reply}${this.bars.textContent}`.includes("∗");
    this.figure.dispatchEvent(new Event("chart"));
  }

  /** @param {Row[]} rows */
  showRows(rows) {
    const hasSteps = this.data.note === "steps";
    const shape = `${hasSteps} ${rows.map(({ kind }) => kind)}`;
    // The rows are made anew only when they must be, so that a word keeps the keyboard's focus.
    if (this.bars.dataset.shape !== shape) {
      this.bars.dataset.shape = shape;
      this.bars.classList.toggle("with-steps", hasSteps);
      const steps = this.wording.stepHeadings.map((heading) => make("span", "step", heading));
      const heading = make("div", "heading", make("span", "label"), ...steps, make("span", "track"), make("span", "figure", "chance"));
      this.bars.replaceChildren(...(hasSteps ? [heading] : []), ...rows.map((row) => this.emptyRow(row, hasSteps)));
    }
    all(this.bars, ".row").forEach((element, index) => {
      const row = rows[index];
      const rank = this.drawn?.rank ?? 0;
      const marks = {
        tied: row.isTied,
        cut: row.before > 0,
        marked: row.isMarked,
        drawn: row.kind === "rest" ? rank > BARS : rank > 0 && rank === row.rank,
        beyond: row.chance > this.axis * (1 + 1e-9),
        "goes-on": row.rank > 0 && (this.source.goesOn?.(this.place, row.rank) ?? false),
      };
      for (const [name, isOn] of Object.entries(marks)) element.classList.toggle(name, isOn);
      element.toggleAttribute("disabled", this.isHeld);
      element.dataset.chance = String(row.chance);
      const width = (/** @type {number} */ chance) => (chance > 0 ? `max(1px, ${100 * Math.min(1, chance / this.axis)}%)` : "0");
      one(element, ".bar").style.width = width(row.chance);
      one(element, ".before").style.width = width(row.before);
      one(element, ".label bdi").textContent = row.label;
      one(element, ".figure").textContent = row.figure;
      one(element, ".note").textContent = row.note;
      all(element, ".step").forEach((step, column) => (step.textContent = row.steps[column]));
    });
  }

  /**
   * @param {Row} row
   * @param {boolean} hasSteps
   * @returns {HTMLElement}
   */
  emptyRow({ kind, rank }, hasSteps) {
    const element = kind === "token" ? button("row", "", () => this.inTurn(() => this.pick(rank))) : make("div", `row ${kind}`);
    if (rank > 1) element.tabIndex = -1;
    const steps = hasSteps ? this.wording.stepHeadings.map(() => make("span", "step")) : [];
    const track = make("span", "track", make("span", "before"), make("span", "bar"));
    element.append(make("span", "label", make("bdi", "")), ...steps, track, make("span", "figure"), make("span", "note"));
    return element;
  }

  /**
   * Lays the bars end to end from 0 to 1, with the random number of the draw below them.
   * @param {Row[]} rows
   */
  showStrip(rows) {
    const stretch = (/** @type {Row} */ { kind, rank, chance }) => {
      const isHit = this.drawn !== null && (kind === "rest" ? this.drawn.rank > BARS : this.drawn.rank === rank);
      const element = make("span", `${kind === "rest" ? "rest" : ""} ${isHit ? "drawn" : ""}`);
      element.style.width = `${100 * chance}%`;
      return element;
    };
    this.strip.replaceChildren(...rows.filter(({ kind }) => kind !== "watched").map(stretch));
    this.marker.classList.toggle("landed", this.drawn !== null);
    this.marker.style.left = `${100 * (this.drawn?.value ?? 0)}%`;
  }
}
