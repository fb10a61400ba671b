// The scores that src/page/recording.rs has recorded, as the source of a chart.

/** @import {Source, Taken} from "./chart.js" */
/** @import {Place} from "./rows.js" */
import { count } from "./numbers.js";

/**
 * @typedef {Place & {parent: ?number, next: Record<number, [label: string, place: number] | undefined>}} RecordedPlace
 */

const STOPS_HERE = "The recording stops after this word. Step back to go another way.";

/** @implements {Source} */
export class Recording {
  /**
   * @param {RecordedPlace[]} places
   * @param {number[][]} draws For each run of draws, the random number at each position. These runs find their way recorded.
   */
  constructor(places, draws) {
    this.places = places;
    this.draws = draws;
    this.run = 0;
  }

  /**
   * @param {number} index
   * @returns {Taken[]} The way from the first place to this one.
   */
  pathTo(index) {
    const place = this.places[index];
    if (place.parent === null) return [{ rank: 0, label: "", place, remark: "" }];
    const parent = this.places[place.parent];
    const rank = Object.keys(parent.next).find((rank) => parent.next[Number(rank)]?.[1] === index);
    return [...this.pathTo(place.parent), this.after(parent, Number(rank))];
  }

  /**
   * @param {Place} place
   * @param {number} rank
   * @returns {Taken}
   */
  after(place, rank) {
    const next = /** @type {RecordedPlace} */ (place).next[rank];
    if (next) {
      const reached = this.places[next[1]];
      return { rank, label: next[0], place: reached, remark: reached.ladder ? "" : "That ends the text." };
    }
    // Of the many unlikely tokens, only some have their names recorded. The nearest of those stands in for another.
    const isNamed = rank <= place.labels.length;
    const last = /** @type {[number, string]} */ ([place.labels.length, place.labels[place.labels.length - 1]]);
    const [named, label] = isNamed ? [rank, place.labels[rank - 1]] : (place.samples.filter(([other]) => other <= rank).pop() ?? last);
    const standsIn = named === rank ? "" : `It stands in for the token of rank ${count(rank)}, which is about as unlikely. `;
    const reply = place.reply + label.replaceAll("␣", " ");
    return { rank, label, place: { reply, ladder: null, best: 0, labels: [], samples: [], words: [] }, remark: standsIn + STOPS_HERE };
  }

  /**
   * @param {Place} place
   * @param {number} rank
   * @returns {Promise<Taken>}
   */
  async take(place, rank) {
    return this.after(place, rank);
  }

  /**
   * @param {Place} place
   * @param {number} rank
   * @returns {boolean}
   */
  goesOn(place, rank) {
    return this.after(place, rank).place.ladder !== null;
  }

  /**
   * @param {number} position
   * @returns {number}
   */
  random(position) {
    return this.draws[this.run]?.[position] ?? Math.random();
  }

  stepBack() {
    this.run++;
  }
}
