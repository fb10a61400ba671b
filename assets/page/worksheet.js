// A lesson as a worksheet. Each step waits until the one before it has been answered or done.

/** @import {Stages} from "./chances.js" */
/** @import {Chart} from "./chart.js" */
/** @import {Recording} from "./recording.js" */
import { Kept, all, button, make, one } from "./dom.js";
import { percent } from "./numbers.js";

/**
 * @typedef {object} Task What a step asks the reader to do on its chart.
 * @property {Stages} stages Where all the sliders stand once it is done.
 * @property {string[]} moved The sliders that the reader is asked to move.
 * @property {?number} length How many tokens the path must have.
 * @property {boolean} deal
 * @typedef {{answer: ?number, task: ?Task, continues: boolean}} StepData With `continues`, the step goes on from the reader's text.
 * @typedef {object} Answer What is kept of a step that has been answered or done.
 * @property {number} [pick]
 * @property {number[]} [ranks] The path that the reader has drawn.
 * @property {string[]} [figures] The figures of the step's answer, as they stood on the reader's chart.
 */

export class Worksheet {
  /**
   * @param {string} key
   * @param {StepData[]} steps
   * @param {Map<HTMLElement, Chart>} charts By their figures.
   */
  constructor(key, steps, charts) {
    this.kept = new Kept(key);
    this.steps = steps;
    this.sections = all(document, "section.part");
    /** The chart with which each step starts, if it is a live one. */
    this.charts = this.sections.map((section) => charts.get(one(section, ":scope > figure")));
    /** @type {Set<number>} The steps whose charts have been put where the reader left the text. */
    this.restored = new Set();
    this.sections.forEach((section, index) => this.prepare(section, index));
    all(document, ".ending .answers").forEach((answers) => {
      const buttons = [button("copy", "Copy my answers", () => this.copy()), button("again", "Start again", () => this.startAgain())];
      answers.after(make("div", "buttons", ...buttons));
    });
    // Another tab of this page may answer too.
    addEventListener("storage", () => this.show());
    this.show();
  }

  /**
   * @param {number} index
   * @returns {?Answer}
   */
  answer(index) {
    return this.kept.get(`step ${index}`);
  }

  /**
   * @param {HTMLElement} section
   * @param {number} index
   */
  prepare(section, index) {
    const reveal = section.querySelector(".answer");
    if (!reveal) return;
    const choices = all(section, ".choices li");
    choices.forEach((item, pick) => {
      item.replaceChildren(Object.assign(button("choice", item.textContent ?? "", () => this.give(index, { pick })), { dir: "auto" }));
    });
    const written = /** @type {?HTMLTextAreaElement} */ (section.querySelector(".written"));
    written?.addEventListener("input", () => {
      this.kept.set(`written ${index}`, written.value);
      this.show();
    });
    const [{ task }, chart] = [this.steps[index], this.charts[index]];
    if (task && chart) {
      chart.figure.addEventListener("chart", () => this.check(index, task, chart));
      reveal.before(make("div", "buttons", button("reveal", "Do it for me", () => doTask(task, chart))));
    } else if (choices.length === 0) {
      reveal.before(make("div", "buttons", button("reveal", written ? "Done" : "Show me", () => this.give(index, {}))));
    }
  }

  /**
   * @param {number} index
   * @param {Answer} answer
   */
  give(index, answer) {
    if (this.answer(index)) return;
    this.kept.set(`step ${index}`, answer);
    this.restored.add(index);
    this.show();
    // A slider that has just reached its goal keeps the focus, and the finger.
    if (!(document.activeElement instanceof HTMLInputElement)) one(this.sections[index], ".then").focus();
  }

  /**
   * Moves the lesson on if the reader has done what the step asks.
   * @param {number} index
   * @param {Task} task
   * @param {Chart} chart
   */
  check(index, task, chart) {
    if (this.sections[index].hidden || this.answer(index) || chart.drawn) return;
    const isThere = (/** @type {Stages[number]} */ [field, value]) => chart.sliders.stage(field)[1] === value;
    const hasSettings = task.stages.filter(([field]) => task.moved.includes(field)).every(isThere);
    // Where the recording stops there is no chart, so that can't end a step whose answer is about the chart.
    const needsChart = this.sections[index].querySelector(".then [data-figure]") !== null;
    const isLongEnough = task.length === null || (chart.place.ladder ? chart.path.length > task.length : !needsChart);
    if (!hasSettings || !isLongEnough || (task.deal && chart.dealt.length === 0)) return;
    const figures = all(this.sections[index], ".then [data-figure]").map((figure) => figureOn(chart, figure) ?? figure.textContent ?? "");
    this.give(index, { figures, ranks: chart.path.slice(1).map(({ rank }) => rank) });
    // The answer's words are about the step's own settings, and about its own text unless the step asked for another.
    const goesBack = task.length === null && !task.deal && chart.path !== chart.start;
    if (goesBack || (!task.deal && !task.stages.every(isThere))) {
      chart.inTurn(() => {
        chart.sliders.set(task.stages);
        chart.go(goesBack ? chart.start : chart.path);
        chart.say("The chart is back at this step's own text and settings, which the answer is about.");
      });
    }
  }

  /**
   * Puts a step's chart where the reader left the text: in this step before a reload, or in the step before.
   * @param {number} index
   */
  restore(index) {
    const [{ task, continues }, chart] = [this.steps[index], this.charts[index]];
    const own = task?.length ? this.answer(index)?.ranks : undefined;
    const ranks = own ?? (continues ? this.answer(index - 1)?.ranks : undefined);
    if (!chart || this.restored.has(index)) return;
    this.restored.add(index);
    if (task && this.answer(index)) chart.inTurn(() => (chart.sliders.set(task.stages), chart.scores.follow()));
    if (!ranks) return;
    const recording = /** @type {Recording} */ (chart.source);
    const path = chart.start.slice(0, 1);
    for (const rank of ranks) path.push(recording.after(path[path.length - 1].place, rank));
    // A text that has left the recording can't be drawn from, so the next step starts from its own.
    if (own || path[path.length - 1].place.ladder) chart.inTurn(() => chart.go(path));
  }

  /**
   * @param {number} index
   * @returns {string}
   */
  verdict(index) {
    const right = this.steps[index].answer;
    if (right === null) return "";
    return this.answer(index)?.pick === right ? "Right." : `The answer is “${all(this.sections[index], ".choice")[right].textContent}”.`;
  }

  show() {
    let isWaiting = false;
    this.sections.forEach((section, index) => {
      section.hidden = isWaiting;
      if (isWaiting) this.restored.delete(index);
      else this.restore(index);
      const reveal = /** @type {?HTMLDetailsElement} */ (section.querySelector(".answer"));
      if (!reveal) return;
      const answer = this.answer(index);
      isWaiting ||= !answer;
      reveal.open = answer !== null;
      section.classList.toggle("shown", answer !== null);
      one(section, ".verdict").textContent = this.verdict(index);
      all(section, ".then [data-figure]").forEach((figure, place) => (figure.textContent = answer?.figures?.[place] ?? figure.textContent));
      all(section, ".written:not(:focus)").forEach((field) => Object.assign(field, { value: this.kept.get(`written ${index}`) ?? "" }));
      this.showChoices(section, index, answer);
    });
    all(document, ".ending").forEach((ending) => (ending.hidden = isWaiting));
    one(document, ".goes-on-note").hidden = !isWaiting;
    all(document, ".answers textarea").forEach((field) => Object.assign(field, { value: this.answersInWords() }));
    if (this.kept.refused.size > 0) this.say("This browser won't keep your answers, so copy them before you close the page.");
  }

  /**
   * @param {HTMLElement} section
   * @param {number} index
   * @param {?Answer} answer
   */
  showChoices(section, index, answer) {
    const right = this.steps[index].answer;
    const choices = all(section, ".choice");
    choices.forEach((element, choice) => {
      element.setAttribute("aria-pressed", String(choice === answer?.pick));
      element.setAttribute("aria-disabled", String(answer !== null));
      element.classList.toggle("wrong", choice === answer?.pick && right !== null && choice !== right);
      element.classList.toggle("right", answer !== null && choice === right);
    });
    // Trying the chart would give the answer away.
    const chart = this.charts[index];
    if (chart && choices.length > 0 && chart.isHeld !== (answer === null)) {
      chart.figure.classList.toggle("held", answer === null);
      chart.show();
    }
  }

  /** @returns {string} */
  answersInWords() {
    const lines = [document.title];
    this.sections.forEach((section, index) => {
      const pick = this.answer(index)?.pick;
      const own = pick === undefined ? this.kept.get(`written ${index}`) : `${all(section, ".choice")[pick].textContent}. ${this.verdict(index)}`;
      if (own) lines.push(`${index + 1}. ${one(section, ".say").textContent}\nMy answer: ${own}`.trim());
    });
    const judged = [...this.steps.entries()].filter(([, step]) => step.answer !== null);
    const right = judged.filter(([index, step]) => this.answer(index)?.pick === step.answer);
    if (judged.length > 0) lines.push(`Score: ${right.length} of ${judged.length}.`);
    return lines.join("\n\n");
  }

  /** @param {string} words */
  say(words) {
    all(document, ".ending .status").forEach((status) => (status.textContent = words));
  }

  async copy() {
    const field = /** @type {HTMLTextAreaElement} */ (one(document, ".answers textarea"));
    field.select();
    try {
      await navigator.clipboard.writeText(field.value);
      this.say("Copied.");
    } catch {
      this.say("Your answers are selected above. Copy them from there.");
    }
  }

  startAgain() {
    if (!confirm("Erase all your answers, and start again?")) return;
    this.sections.forEach((_, index) => ["step", "written"].forEach((name) => this.kept.set(`${name} ${index}`, null)));
    for (const chart of this.charts) chart?.reset();
    this.show();
    for (const chart of this.charts) chart?.show();
    one(document, ".choice, .reveal").focus();
  }
}

/**
 * @param {Task} task
 * @param {Chart} chart
 */
function doTask({ stages, length, deal }, chart) {
  chart.inTurn(async () => {
    chart.sliders.set(stages);
    chart.scores.follow();
    if (length !== null && !chart.place.ladder) {
      // The first run of draws from the step's own text and settings is always recorded.
      chart.reset();
      chart.sliders.set(stages);
      chart.scores.follow();
      /** @type {Recording} */ (chart.source).run = 0;
    }
    if (deal && !chart.place.ladder) chart.go(chart.start);
    while (length !== null && chart.path.length <= length && chart.place.ladder) {
      // Only the last of several draws is shown as it happens.
      const isLast = chart.path.length === length;
      chart.waitingMoves += Number(!isLast);
      await chart.draw();
      chart.waitingMoves -= Number(!isLast);
    }
    if (deal) chart.deal();
  });
}

/**
 * The value on the reader's own chart of a figure that depends on their draws.
 * @param {Chart} chart
 * @param {HTMLElement} figure
 * @returns {string | undefined}
 */
function figureOn(chart, figure) {
  const rank = Number(figure.dataset.rank);
  switch (figure.dataset.figure) {
    case "last":
      return chart.path[chart.path.length - 1].label;
    case "label":
      return chart.place.labels[rank - 1] ?? "…";
    case "now":
      return chart.place.ladder ? percent(chart.scores.weighed.chances[rank - 1] ?? 0) : "…";
    case "dealt":
      return String(chart.dealt.filter((dealt) => dealt === rank).length);
  }
}
