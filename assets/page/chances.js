// From a text's scores to its chances under the sliders. A browser test holds these to `neartie next`.

/**
 * @typedef {{count: number, steps: number[]}} Ladder A whole vocabulary's scores, as src/page/ladder.rs defines them.
 * @typedef {[field: string, value: number][]} Stages The sliders' values, in the order in which they act.
 * @typedef {object} Weighed
 * @property {Float64Array} chances The chances of the tokens that the stages keep, best first.
 * @property {Stages} left How many tokens each stage has left.
 * @property {Float64Array} beforeTopP The chances that top-p adds up.
 * @property {number} temperature
 */

/**
 * How far each token's score trails the best.
 * @param {Ladder} ladder
 * @returns {Float64Array}
 */
export function gapsOf({ count, steps }) {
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
 * How many of the first chances it takes to add up to more than the goal. This is also the rank that a draw falls on.
 * @param {Float64Array} chances
 * @param {number} goal
 * @returns {number}
 */
export function countReaching(chances, goal) {
  let [count, total] = [0, 0];
  while (count < chances.length && total <= goal) total += chances[count++];
  return Math.max(count, 1);
}

/**
 * @param {Float64Array} values
 * @returns {number}
 */
export function sum(values) {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index];
  return total;
}

/**
 * @param {Float64Array} gaps
 * @param {Stages} stages
 * @returns {Weighed}
 */
export function weigh(gaps, stages) {
  let [kept, temperature] = [gaps.length, 1];
  const shares = () => {
    const each = new Float64Array(kept);
    for (let index = 0; index < kept; index++) each[index] = Math.exp(-gaps[index] / temperature);
    const total = sum(each);
    for (let index = 0; index < kept; index++) each[index] /= total;
    return each;
  };
  /** @type {Stages} */
  const left = [];
  /** @type {?Float64Array} */
  let beforeTopP = null;
  for (const [field, value] of stages) {
    if (field === "temperature" && value === 0) kept = 1;
    else if (field === "temperature") temperature = value;
    else if (field === "top_k" && value > 0) kept = Math.min(kept, value);
    else if (field === "top_p" && value < 1) {
      beforeTopP = shares();
      kept = countReaching(beforeTopP, value - 1e-6);
    } else if (field === "min_p" && value > 0) {
      const widest = (1e-12 - Math.log(value)) * temperature;
      while (kept > 1 && gaps[kept - 1] > widest) kept--;
    }
    left.push([field, kept]);
  }
  const chances = shares();
  return { chances, left, beforeTopP: beforeTopP ?? chances, temperature };
}

/**
 * The chance of one token, by its exact gap, which is finer than the ladder's.
 * @param {Weighed} weighed
 * @param {{rank: number, gap: number}} token
 * @returns {number}
 */
export function chanceOf({ chances, temperature }, { rank, gap }) {
  return rank <= chances.length ? chances[0] * Math.exp(-gap / temperature) : 0;
}

/**
 * The first round number that holds the longest bar, as in the terminal.
 * @param {number} longest
 * @returns {number}
 */
export function fittedAxis(longest) {
  const ends = [6, 5, 4, 3, 2, 1].flatMap((power) => [1, 2, 3, 4, 6].map((digit) => digit / 10 ** power));
  return ends.find((end) => end >= longest) ?? 1;
}
