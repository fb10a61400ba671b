// The sliders, the draws and the questions of a recorded page. src/page writes the data.

/**
 * @typedef {{count: number, steps: number[]}} Ladder
 * @typedef {{parent: ?number, reply: string, ladder: ?Ladder, best: number, labels: string[],
 *   next: Record<number, [string, number] | undefined>}} Place
 * @typedef {[field: string, value: number][]} Stages In the order in which they act.
 * @typedef {{start: number, stages: Stages, draws: number[][], axis: number, tieGap: number, showsScores: boolean,
 *   dealt: number[]}} ChartData
 * @typedef {{field: string, name: string, off: number, notches: number[], whyCut: string}} Slider
 * @typedef {{key: string, nearTie: string, sliders: Slider[], charts: ChartData[], places: Place[]}} Data
 */

const BARS = 10;
const DEAL = 100;
const DRAW_MILLISECONDS = 700;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].map((element) => /** @type {HTMLElement} */ (element));
}

/** @type {Data} */
const data = JSON.parse(all(document, "#data")[0].textContent ?? "");

/**
 * How far each token trails the best, as src/page/ladder.rs defines it.
 * @param {Ladder} ladder
 * @returns {Float64Array}
 */
function gapsOf({ count, steps }) {
  const gaps = new Float64Array(count);
  let [rank, gap] = [1, 0];
  for (const step of steps) {
    const ranks = Math.min(count - rank, rank < 200 ? 1 : Math.floor(rank / 50));
    for (let part = 1; part <= ranks; part++) gaps[rank + part - 1] = (gap + (step * part) / ranks) / 1e6;
    rank += ranks;
    gap += step;
  }
  return gaps;
}

/**
 * How many of the first weights it takes to add up to more than the goal.
 * @param {Float64Array} weights
 * @param {number} goal
 * @returns {number}
 */
function countReaching(weights, goal) {
  let [count, total] = [0, 0];
  while (count < weights.length && total <= goal) total += weights[count++];
  return Math.max(count, 1);
}

/**
 * @param {Float64Array} values
 * @returns {number}
 */
function sum(values) {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index];
  return total;
}

/**
 * The chances of the tokens that the stages keep, best first, and how many tokens each stage has left.
 * @param {Float64Array} gaps
 * @param {Stages} stages
 * @returns {{chances: Float64Array, left: Stages}}
 */
function chancesOf(gaps, stages) {
  let [kept, temperature] = [gaps.length, 1];
  /** @type {Stages} */
  const left = [];
  const weights = () => {
    const each = new Float64Array(kept);
    for (let index = 0; index < kept; index++) each[index] = Math.exp(-gaps[index] / temperature);
    return each;
  };
  for (const [field, value] of stages) {
    if (field === "temperature" && value === 0) kept = 1;
    else if (field === "temperature") temperature = value;
    else if (field === "top_k" && value > 0) kept = Math.min(kept, value);
    else if (field === "top_p" && value < 1) {
      const before = weights();
      kept = countReaching(before, (value - 1e-6) * sum(before));
    } else if (field === "min_p" && value > 0) {
      const widest = (1e-12 - Math.log(value)) * temperature;
      while (kept > 1 && gaps[kept - 1] > widest) kept--;
    }
    left.push([field, kept]);
  }
  const chances = weights();
  const total = sum(chances);
  for (let index = 0; index < kept; index++) chances[index] /= total;
  return { chances, left };
}

/**
 * The first round number that holds the longest bar, as in the terminal.
 * @param {number} longest
 * @returns {number}
 */
function fittedAxis(longest) {
  const ends = [6, 5, 4, 3, 2, 1].flatMap((power) => [1, 2, 3, 4, 6].map((digit) => digit / 10 ** power));
  return ends.find((end) => end >= longest) ?? 1;
}

/**
 * @param {number} chance
 * @returns {string}
 */
function percent(chance) {
  const share = chance * 100;
  if (share <= 0) return "0%";
  if (share < 0.005) return "<0.01%";
  if (share >= 99.95) return share < 100 ? ">99.9%" : "100%";
  return `${share.toFixed(share < 0.995 ? 2 : 1)}%`;
}

/**
 * One of the steps from score to chance, written as src/view/steps.rs writes it.
 * @param {number} value
 * @returns {string}
 */
function stepNumber(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (value > 0 && size < 0.005) return "<0.01";
  const digits = size < 99.995 ? size.toFixed(2) : Math.round(size).toLocaleString("en");
  return value < 0 ? `−${digits}` : digits;
}

class Chart {
  /** @param {HTMLElement} figure */
  constructor(figure) {
    this.figure = figure;
    this.data = data.charts[Number(figure.dataset.chart)];
    this.place = data.places[this.data.start];
    /** @type {Float64Array} */
    this.gaps = new Float64Array();
    /** @type {Float64Array} */
    this.chances = new Float64Array();
    /** @type {Stages} How many tokens each stage has left. */
    this.left = [];
    /** @type {Float64Array} The model's own chances. */
    this.own = new Float64Array();
    this.axis = 0;
    /** Each step back, and each draw that can't be followed, starts another run of random numbers. */
    this.run = 0;
    /** The rank that the draw has fallen on, or 0. */
    this.drawn = 0;
    /** @type {number[]} The ranks of a deal. */
    this.dealt = [];
    /** @type {?() => void} Ends the draw that is being shown. */
    this.finishDraw = null;
    this.addSliders();
    this.go(this.place);
    this.dealt = this.data.dealt;
    this.axis = this.data.axis;
    this.show();
    this.on(".draw", () => this.draw());
    this.on(".back", () => this.back());
    this.on(".deal", () => this.deal());
  }

  /**
   * @param {string} selector
   * @param {() => void} act
   */
  on(selector, act) {
    all(this.figure, selector)[0].addEventListener("click", () => {
      this.finishDraw?.();
      act();
      this.show();
    });
  }

  addSliders() {
    const more = document.createElement("details");
    more.appendChild(document.createElement("summary")).textContent = "Top-k, top-p and min-p";
    const sliders = all(this.figure, ".sliders")[0];
    for (const slider of data.sliders) {
      const stage = this.data.stages.find(([field]) => field === slider.field) ?? [slider.field, slider.off];
      const isFilter = slider.field !== "temperature";
      more.open ||= isFilter && stage[1] !== slider.off;
      (isFilter ? more : sliders).append(this.slider(slider, stage));
    }
    sliders.append(more);
  }

  /**
   * @param {Slider} slider
   * @param {Stages[number]} stage Moving the slider changes its value.
   * @returns {HTMLElement}
   */
  slider({ field, name, off, notches }, stage) {
    const place = (/** @type {number} */ value) => (field === "top_k" && value === off ? Infinity : value);
    const values = [...new Set([...notches, stage[1]])].sort((a, b) => place(a) - place(b));
    const label = Object.assign(document.createElement("label"), { className: "slider" });
    const input = Object.assign(document.createElement("input"), { type: "range", name: field, max: values.length - 1 });
    const shown = Object.assign(document.createElement("span"), { className: "value", ariaHidden: "true" });
    const showValue = () => {
      input.ariaValueText = shown.textContent = stage[1] === off && field !== "temperature" ? "off" : String(stage[1]);
    };
    input.valueAsNumber = values.indexOf(stage[1]);
    showValue();
    input.addEventListener("input", () => {
      this.finishDraw?.();
      stage[1] = values[input.valueAsNumber];
      showValue();
      this.weigh();
      this.show();
    });
    input.addEventListener("change", () => {
      if (this.place.ladder) this.say(`${this.place.labels[0]} has ${percent(this.chances[0])}. ${this.keptInWords()}.`);
    });
    label.append(name, input, shown);
    return label;
  }

  /** @returns {string} */
  keptInWords() {
    return `${this.chances.length.toLocaleString("en")} of ${this.gaps.length.toLocaleString("en")} tokens can be drawn`;
  }

  /** @param {string} words */
  say(words) {
    all(this.figure, ".status")[0].textContent = words;
  }

  /** @param {Place} place */
  go(place) {
    this.place = place;
    this.gaps = place.ladder ? gapsOf(place.ladder) : new Float64Array();
    this.own = chancesOf(this.gaps, []).chances;
    this.weigh();
    this.axis = fittedAxis(this.chances[0] ?? 1);
  }

  weigh() {
    ({ chances: this.chances, left: this.left } = chancesOf(this.gaps, this.place.ladder ? this.data.stages : []));
    this.drawn = 0;
    this.dealt = [];
  }

  /** @returns {Place[]} From this place back to the first. */
  path() {
    const path = [this.place];
    for (let parent = this.place.parent; parent !== null; parent = data.places[parent].parent) path.push(data.places[parent]);
    return path;
  }

  draw() {
    if (!this.place.ladder) return this.say("The text has ended. Step back to draw again.");
    const value = this.data.draws[this.run]?.[this.path().length - 1] ?? Math.random();
    this.dealt = [];
    this.drawn = countReaching(this.chances, value);
    const next = this.place.next[this.drawn];
    const label = next?.[0] ?? this.place.labels[this.drawn - 1] ?? `the token of rank ${this.drawn.toLocaleString("en")}`;
    const fell = `The random number ${Math.min(value, 0.99).toFixed(2)} fell on ${label}.`;
    if (!next) {
      this.run++;
      return this.say(`${fell} The recording ends here: draw again, or step back.`);
    }
    this.say(data.places[next[1]].ladder ? fell : `${fell} That ends the text.`);
    const timer = setTimeout(() => this.finishDraw?.(), DRAW_MILLISECONDS);
    this.finishDraw = () => {
      clearTimeout(timer);
      this.finishDraw = null;
      this.go(data.places[next[1]]);
      this.show();
    };
  }

  back() {
    if (this.place.parent === null) return this.say("The recording starts here.");
    this.run++;
    this.go(data.places[this.place.parent]);
    this.say("One token back.");
  }

  deal() {
    if (!this.place.ladder) return;
    this.drawn = 0;
    this.dealt = Array.from({ length: DEAL }, () => countReaching(this.chances, Math.random()));
    this.say(`${this.place.labels[0]} won ${this.dealt.filter((rank) => rank === 1).length} of ${DEAL}.`);
  }

  /**
   * A token's row, or past the bars that of all others.
   * @param {number} index
   * @returns {{label: string, chance: number, note: string, isTied: boolean, isDrawn: boolean}}
   */
  row(index) {
    const isRest = index === BARS;
    const holds = (/** @type {number} */ rank) => (isRest ? rank > BARS : rank === index + 1);
    const isNear = (/** @type {number} */ gap) => gap === 0 || gap < this.data.tieGap;
    const isTied = !isRest && isNear(this.gaps[1]) && isNear(this.gaps[index]);
    const cutBy = isRest ? undefined : this.left.find(([, kept]) => kept <= index)?.[0];
    let note = isTied ? data.nearTie : "";
    if (this.dealt.length > 0) note = `won ${this.dealt.filter(holds).length}`;
    else if (this.data.showsScores && !isRest) note = `score ${(this.place.best - this.gaps[index]).toFixed(1)}`;
    else if (cutBy === "temperature") note = `was ${percent(this.own[index])}`;
    else if (cutBy) note = data.sliders.find(({ field }) => field === cutBy)?.whyCut ?? "";
    return {
      isTied,
      label: isRest ? "all others" : (this.place.labels[index] ?? ""),
      chance: isRest ? sum(this.chances.subarray(BARS)) : (this.chances[index] ?? 0),
      note,
      isDrawn: holds(this.drawn),
    };
  }

  /**
   * A row's score behind the best, that divided by T, and its weight. The row of all others has only a weight.
   * @param {number} index
   * @param {number} chance
   * @returns {string[]}
   */
  steps(index, chance) {
    if (!this.place.ladder) return ["", "", ""];
    if (index === BARS) return ["", "", stepNumber(chance / this.chances[0])];
    const temperature = this.data.stages.find(([field]) => field === "temperature")?.[1] ?? 1;
    const score = -this.gaps[index];
    const divided = score === 0 ? 0 : score / temperature;
    return [score, divided, Math.exp(divided)].map(stepNumber);
  }

  show() {
    all(this.figure, ".reply")[0].textContent = this.place.reply;
    all(this.figure, ".back")[0].ariaDisabled = String(this.place.parent === null);
    this.figure.classList.toggle("ended", !this.place.ladder);
    const rows = all(this.figure, "svg.wide .row").map((_, index) => this.row(index));
    // The scale holds still, so that flattening can be seen, unless a bar outgrows it.
    this.axis = Math.max(this.axis, rows[0].chance);
    for (const svg of all(this.figure, "svg")) {
      all(svg, ".row").forEach((element, index) => {
        const { label, chance, note, isTied, isDrawn } = rows[index];
        all(element, ".beyond")[0].textContent = chance > this.axis ? "››" : "";
        element.classList.toggle("tied", isTied && chance > 0);
        const length = chance > 0 ? Math.max(1, Math.min(1, chance / this.axis) * Number(element.dataset.room)) : 0;
        const [name, bar, figure, aside] = [".label", ".bar", ".figure", ".note"].map((part) => all(element, part)[0]);
        name.textContent = [...label].length > 12 ? `${[...label].slice(0, 11).join("")}…` : label;
        bar.setAttribute("width", length.toFixed(1));
        figure.setAttribute("x", (Number(element.dataset.start) + length + 8).toFixed(1));
        figure.textContent = percent(chance);
        const steps = all(element, ".step");
        steps.forEach((step, column) => (step.textContent = this.steps(index, chance)[column]));
        // On a phone, the steps take the notes' room.
        aside.textContent = steps.length > 0 && svg.classList.contains("narrow") ? "" : note;
        element.dataset.chance = String(chance);
        element.classList.toggle("cut", chance === 0);
        element.classList.toggle("drawn", isDrawn);
      });
    }
    const words = rows.map(({ label, chance, note }) => `${label} ${percent(chance)} ${note}`.trim());
    all(this.figure, ".words")[0].textContent = this.place.ladder ? words.join("; ") : "";
  }
}

/** The reader's way through a lesson. Each section waits until the one before has been answered. */
class Lesson {
  constructor() {
    this.sections = all(document, "section");
    /**
     * By section: the choice that was picked, the answer that was written, or -1 where there was neither.
     * @type {Record<number, number | string | undefined>}
     */
    this.picks = {};
    this.load();
    // Another tab of this page may answer too.
    addEventListener("storage", () => {
      this.load();
      this.show();
    });
    this.sections.forEach((section, index) => {
      all(section, ".choice").forEach((button, choice) => button.addEventListener("click", () => this.pick(index, choice)));
      const written = section.querySelector("textarea.written");
      const answer = () => (written instanceof HTMLTextAreaElement ? written.value : -1);
      all(section, ".reveal")[0]?.addEventListener("click", () => this.pick(index, answer()));
      if (!(written instanceof HTMLTextAreaElement)) return;
      written.addEventListener("input", () => {
        if (this.picks[index] !== undefined) this.keep({ ...this.picks, [index]: written.value });
      });
    });
    all(document, ".copy")[0]?.addEventListener("click", () => this.copy());
    all(document, ".again")[0]?.addEventListener("click", () => {
      if (!confirm("Erase all your answers, and start again?")) return;
      all(document, ".written").forEach((written) => Object.assign(written, { value: "" }));
      this.keep({});
      all(document, ".choice, .reveal")[0].focus();
    });
    this.show();
  }

  /** A browser may keep no storage for a file. The answers then last until the page is closed. */
  load() {
    try {
      this.picks = JSON.parse(localStorage.getItem(data.key) ?? "{}");
    } catch {
      this.picks = {};
    }
  }

  /** @param {Lesson["picks"]} picks */
  keep(picks) {
    this.picks = picks;
    this.show();
    try {
      localStorage.setItem(data.key, JSON.stringify(picks));
    } catch {
      all(document, ".ending .status").forEach((status) => (status.textContent = "This browser won't keep your answers: copy them."));
    }
  }

  /**
   * @param {number} index
   * @param {number | string} choice
   */
  pick(index, choice) {
    if (this.picks[index] !== undefined) return;
    this.keep({ ...this.picks, [index]: choice });
    all(this.sections[index], ".then")[0].focus();
  }

  /**
   * @param {number} index
   * @returns {string}
   */
  verdict(index) {
    const { answer } = this.sections[index].dataset;
    if (answer === undefined) return "";
    return this.picks[index] === Number(answer) ? "Right." : `The answer is ${all(this.sections[index], ".choice")[Number(answer)].textContent}.`;
  }

  show() {
    let isWaiting = false;
    const answers = [document.title];
    this.sections.forEach((section, index) => {
      const pick = this.picks[index];
      const choices = all(section, ".choice");
      const then = all(section, ".then")[0];
      section.hidden = isWaiting;
      section.classList.toggle("shown", pick !== undefined);
      if (!then) return;
      isWaiting ||= pick === undefined;
      then.hidden = pick === undefined;
      all(then, ".verdict")[0].textContent = this.verdict(index);
      choices.forEach((button, choice) => {
        button.ariaPressed = String(choice === pick);
        button.ariaDisabled = String(pick !== undefined);
        button.classList.toggle("wrong", choice === pick && (section.dataset.answer ?? String(choice)) !== String(choice));
        button.classList.toggle("right", pick !== undefined && String(choice) === section.dataset.answer);
      });
      if (typeof pick === "string") {
        all(section, ".written:not(:focus)").forEach((written) => Object.assign(written, { value: pick }));
        answers.push(`${index + 1}. ${all(section, ".say")[0].textContent}\nMy answer: ${pick}`.trim());
      } else if (pick !== undefined && choices[pick]) {
        answers.push(`${index + 1}. ${all(section, ".say")[0].textContent}\nMy answer: ${choices[pick].textContent}. ${this.verdict(index)}`.trim());
      }
    });
    const text = /** @type {HTMLTextAreaElement | null} */ (document.querySelector(".answers textarea"));
    if (text) text.value = [...answers, ...this.score()].join("\n\n");
  }

  /** @returns {string[]} One line, or none if no question has a right answer. */
  score() {
    const judged = [...this.sections.entries()].filter(([, section]) => section.dataset.answer !== undefined);
    const right = judged.filter(([index, section]) => this.picks[index] === Number(section.dataset.answer));
    return judged.length > 0 ? [`Score: ${right.length} of ${judged.length}.`] : [];
  }

  async copy() {
    const text = /** @type {HTMLTextAreaElement | null} */ (document.querySelector(".answers textarea"));
    const status = all(document, ".ending .status")[0];
    text?.select();
    try {
      await navigator.clipboard.writeText(text?.value ?? "");
      status.textContent = "Copied.";
    } catch {
      status.textContent = "Your answers are selected above. Copy them from there.";
    }
  }
}

all(document, "figure[data-chart]").forEach((figure) => new Chart(figure));
new Lesson();
