// The chart's rows at the sliders' present values. src/view/chart_rows.rs decides the same for the terminal, and its
// words come with the page's data.

/** @import {Ladder, Stages, Weighed} from "./chances.js" */
import { chanceOf, gapsOf, sum, weigh } from "./chances.js";
import { percent, stepNumber, wordChance } from "./numbers.js";

/**
 * @typedef {{rank: number, gap: number, ladder: ?Ladder}} WordToken Without a ladder, it has that of its place.
 * @typedef {{label: string, note: string, isOneToken: boolean, tokens: WordToken[]}} Word
 * @typedef {object} Place A text, and the scores of what may follow it. src/page/place.rs writes it.
 * @property {string} reply The text after the prompt.
 * @property {?Ladder} ladder It is null where the text has ended.
 * @property {number} best The best score.
 * @property {string[]} labels The labels of the best tokens.
 * @property {[rank: number, label: string][]} samples Some of the tokens after those.
 * @property {Word[]} words The watched words.
 * @typedef {{field: string, name: string, short: string, off: number, notches: number[], whyCut: string}} Slider
 * @typedef {{nearTie: string, rest: string, stepHeadings: string[], sliders: Slider[]}} Wording
 * @typedef {{tieGap: number, note: "score" | "total" | "steps" | null}} Showing
 * @typedef {object} Row
 * @property {number} rank It is 0 for a row that isn't one token's.
 * @property {"token" | "rest" | "watched"} kind
 * @property {string} label
 * @property {number} chance
 * @property {number} before The model's own chance for a token that is cut, and otherwise 0.
 * @property {string} figure
 * @property {string} note
 * @property {string[]} steps
 * @property {boolean} isTied
 * @property {boolean} isMarked
 */

export const BARS = 10;

/** One place's scores, unpacked. */
export class Scores {
  /**
   * @param {Place} place
   * @param {Stages} stages
   */
  constructor(place, stages) {
    this.place = place;
    this.gaps = place.ladder ? gapsOf(place.ladder) : new Float64Array(1);
    this.own = weigh(this.gaps, []).chances;
    this.wordGaps = place.words.map(({ tokens }) => tokens.map(({ ladder }) => ladder && gapsOf(ladder)));
    this.stages = stages;
    /** @type {Weighed} */
    this.weighed = weigh(this.gaps, stages);
  }

  /** Applies the stages again, after a slider has moved. */
  follow() {
    this.weighed = weigh(this.gaps, this.stages);
  }

  /**
   * @param {Showing} showing
   * @param {Wording} wording
   * @param {number[]} dealt The ranks that a deal has picked.
   * @returns {Row[]}
   */
  rows(showing, wording, dealt) {
    const { chances } = this.weighed;
    const rows = this.place.labels.slice(0, Math.min(BARS, this.gaps.length)).map((label, index) => this.token(label, index, showing, wording));
    if (this.gaps.length > BARS) {
      const chance = sum(chances.subarray(BARS));
      rows.push({ ...plainRow("rest", wording.rest, chance), steps: ["", "", stepNumber(chance / chances[0])] });
    }
    if (dealt.length > 0) {
      for (const row of rows) row.note = `won ${dealt.filter((rank) => (row.rank > 0 ? rank === row.rank : rank > BARS)).length}`;
    }
    this.place.words.forEach((word, index) => {
      const own = word.isOneToken ? rows.find(({ rank }) => rank === word.tokens[0].rank) : undefined;
      if (own) own.isMarked = true;
      else rows.push(this.word(word, index));
    });
    return rows;
  }

  /**
   * @param {string} label
   * @param {number} index
   * @param {Showing} showing
   * @param {Wording} wording
   * @returns {Row}
   */
  token(label, index, { tieGap, note }, wording) {
    const { chances, left, beforeTopP } = this.weighed;
    const isNear = (/** @type {number} */ gap) => gap === 0 || gap < tieGap;
    const isTied = isNear(this.gaps[1]) && isNear(this.gaps[index]);
    const cutBy = left.find(([, kept]) => kept <= index)?.[0];
    let words = isTied ? wording.nearTie : "";
    if (note === "score") words = `score ${(this.place.best - this.gaps[index]).toFixed(1)}`;
    else if (note === "total") words = `total ${percent(Math.min(1, sum(beforeTopP.subarray(0, index + 1))))}`;
    else if (cutBy === "temperature") words = `was ${percent(this.own[index])}`;
    else if (cutBy) words = wording.sliders.find(({ field }) => field === cutBy)?.whyCut ?? "";
    const score = -this.gaps[index];
    const divided = score === 0 ? 0 : score / (this.stages.find(([field]) => field === "temperature")?.[1] ?? 1);
    const steps = [score, divided, Math.exp(divided)].map(stepNumber);
    const before = cutBy ? this.own[index] : 0;
    return { ...plainRow("token", label, chances[index] ?? 0), rank: index + 1, before, note: words, steps, isTied };
  }

  /**
   * A word's chance is the product of its tokens' chances.
   * @param {Word} word
   * @param {number} index
   * @returns {Row}
   */
  word({ label, note, tokens }, index) {
    let chance = 1;
    tokens.forEach((token, position) => {
      const gaps = this.wordGaps[index][position];
      chance *= chanceOf(gaps ? weigh(gaps, this.stages) : this.weighed, token);
    });
    return { ...plainRow("watched", label, chance), figure: wordChance(chance), note, isMarked: true };
  }
}

/**
 * @param {Row["kind"]} kind
 * @param {string} label
 * @param {number} chance
 * @returns {Row}
 */
function plainRow(kind, label, chance) {
  const steps = ["", "", ""];
  return { rank: 0, kind, label, chance, before: 0, figure: percent(chance), note: "", steps, isTied: false, isMarked: false };
}
