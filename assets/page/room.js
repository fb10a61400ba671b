// A student's own text in the room. The scores come from the teacher's computer, and the sliders work in the page.

/** @import {ChartData, Source, Taken} from "./chart.js" */
/** @import {Place, Wording} from "./rows.js" */
import { Chart } from "./chart.js";
import { Connection } from "./connection.js";
import { one } from "./dom.js";
import { PollBox } from "./poll.js";

/**
 * @typedef {{prompt: string, chat: boolean, words: string[]}} Asked
 * @typedef {Place & {asked: Asked, ids: number[], bestIds: number[]}} LivePlace With the ids of its reply, and of the best tokens after it.
 */

const TYPING_MILLISECONDS = 250;

/** @type {{wording: Wording, chart: ChartData, isChat: boolean, example: string}} */
const data = JSON.parse(one(document, "#data").textContent ?? "");
const connection = new Connection();

/** @implements {Source} */
class LiveScores {
  constructor() {
    /** @type {Source["goesOn"]} */
    this.goesOn = null;
  }

  /**
   * @param {Asked} asked
   * @param {{reply: number[], take?: number}} after
   * @param {AbortSignal} [unwanted]
   * @returns {Promise<Taken>}
   */
  async fetch(asked, after, unwanted) {
    const { place, reply, label, best } = await connection.send("place", { ...asked, ...after }, unwanted);
    return { rank: 0, label, place: { ...place, asked, ids: reply, bestIds: best }, remark: place.ladder ? "" : "That ends the text." };
  }

  /**
   * @param {Place} place
   * @param {number} rank
   * @returns {Promise<Taken>}
   */
  take(place, rank) {
    const { asked, ids, bestIds } = /** @type {LivePlace} */ (place);
    return this.fetch(asked, rank <= bestIds.length ? { reply: [...ids, bestIds[rank - 1]] } : { reply: ids, take: rank });
  }

  /**
   * After a reload, the page has only the last place of its path.
   * @param {Place} place
   * @returns {Promise<Taken> | null}
   */
  before(place) {
    const { asked, ids } = /** @type {LivePlace} */ (place);
    return ids.length > 0 ? this.fetch(asked, { reply: ids.slice(0, -1) }) : null;
  }

  /** @returns {number} */
  random() {
    return Math.random();
  }

  stepBack() {}
}

class Desk {
  constructor() {
    this.source = new LiveScores();
    this.figure = one(document, "figure");
    this.text = /** @type {HTMLTextAreaElement} */ (one(document, ".own-text"));
    const input = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (one(document, selector));
    this.asChat = input(".as-chat");
    this.steps = input(".with-steps-switch");
    this.watch = input(".watch");
    /** @type {?Chart} There is none until the first scores have come. */
    this.chart = null;
    /** These end the request for a chart, and for a view, that is under way. */
    this.charting = new AbortController();
    this.viewing = new AbortController();
    const kept = connection.kept.get("desk") ?? { text: data.example, chat: data.isChat, steps: false, watch: "", reply: [], stages: data.chart.stages };
    [this.text.value, this.asChat.checked, this.steps.checked, this.watch.value] = [kept.text, kept.chat, kept.steps, kept.watch];
    /** @type {number[]} The tokens that were drawn or picked after the text. */
    this.reply = kept.reply;
    this.stages = kept.stages;
    // The example is selected at the first tap, so that typing replaces it.
    this.text.addEventListener("focus", () => this.text.value === data.example && this.text.select());
    for (const field of [this.text, this.asChat]) field.addEventListener("input", () => this.changed([]));
    this.watch.addEventListener("input", () => this.changed(this.reply));
    this.steps.addEventListener("input", () => this.showSteps());
    this.figure.addEventListener("chart", () => this.keep());
    for (const view of ["map", "race"]) one(document, `.show-${view}`).addEventListener("click", () => this.showView(view));
    this.load(this.charting.signal);
  }

  /** @returns {Asked} */
  asked() {
    const words = this.watch.value.split(",").map((word) => word.trim());
    return { prompt: this.text.value, chat: this.asChat.checked, words: words.filter((word) => word !== "") };
  }

  keep() {
    if (this.chart && !this.figure.classList.contains("stale")) this.reply = /** @type {LivePlace} */ (this.chart.place).ids;
    const stages = this.chart?.stages ?? this.stages;
    connection.kept.set("desk", { text: this.text.value, chat: this.asChat.checked, steps: this.steps.checked, watch: this.watch.value, reply: this.reply, stages });
  }

  /** @param {number[]} reply */
  changed(reply) {
    this.figure.classList.add("stale");
    this.reply = reply;
    this.keep();
    this.charting.abort();
    this.viewing.abort();
    one(document, ".view").replaceChildren();
    const { signal } = (this.charting = new AbortController());
    setTimeout(() => signal.aborted || this.load(signal), TYPING_MILLISECONDS);
  }

  /** @param {AbortSignal} unwanted */
  async load(unwanted) {
    const problem = one(document, ".problem");
    const asked = this.asked();
    if (asked.prompt === "") return void (problem.textContent = "Type a few words first.");
    try {
      const path = [await this.source.fetch(asked, { reply: this.reply }, unwanted)];
      const hasStraySpace = !asked.chat && asked.prompt.endsWith(" ");
      problem.textContent = hasStraySpace ? "Your text ends in a space. Tokens bring their own, so the model is at a loss; delete it to see the difference." : "";
      const chart = (this.chart ??= this.newChart(path));
      await chart.inTurn(() => {
        if (unwanted.aborted) return;
        one(this.figure, ".prompt").textContent = asked.chat ? `${asked.prompt} › ` : asked.prompt;
        chart.go(path);
        chart.invite();
        this.figure.classList.remove("stale");
      });
    } catch (refusal) {
      if (!unwanted.aborted && refusal instanceof Error) problem.textContent = refusal.message;
    }
  }

  /**
   * @param {Taken[]} path
   * @returns {Chart}
   */
  newChart(path) {
    this.figure.hidden = false;
    const chart = new Chart(this.figure, { ...data.chart, note: this.steps.checked ? "steps" : null }, data.wording, this.source, path, this.stages);
    chart.sliders.set(this.stages);
    chart.reset = async () => {
      chart.sliders.set(data.chart.stages);
      chart.go([await this.source.fetch(/** @type {LivePlace} */ (chart.place).asked, { reply: [] })]);
      chart.invite();
    };
    return chart;
  }

  showSteps() {
    if (this.chart) this.chart.data.note = this.steps.checked ? "steps" : null;
    this.chart?.show();
  }

  /** @param {string} route */
  async showView(route) {
    const view = one(document, ".view");
    this.viewing.abort();
    const { signal } = (this.viewing = new AbortController());
    view.textContent = "The model is working on it…";
    const { prompt, chat } = this.asked();
    try {
      const settings = Object.fromEntries(this.chart?.stages ?? this.stages);
      const { html } = await connection.send(route, { prompt, chat, ...settings, seed: Math.floor(Math.random() * 1000) }, signal);
      // The room has escaped every text in this markup.
      view.innerHTML = html;
      view.scrollIntoView({ block: "nearest" });
    } catch (refusal) {
      if (!signal.aborted && refusal instanceof Error) view.textContent = refusal.message;
    }
  }
}

new Desk();
new PollBox(connection).listen();
document.documentElement.classList.add("scripted");
