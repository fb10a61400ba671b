// The teacher's question on a student's phone: a choice to pick, or the next word to guess.

/** @import {Connection} from "./connection.js" */
import { all, button, make, one } from "./dom.js";

/**
 * @typedef {{id: number, words: string, choices: string[]}} Poll
 * @typedef {{choice: ?number, guess: ?string}} OwnAnswer
 */

export class PollBox {
  /** @param {Connection} connection */
  constructor(connection) {
    this.connection = connection;
    this.box = one(document, ".poll");
    this.status = make("p", "status");
    /** The poll that the box shows, as JSON. */
    this.shown = "null";
  }

  /** Waits for news from the room, until that has closed. */
  async listen() {
    let seen = "";
    while (!this.connection.isClosed) {
      try {
        const { version, poll, own } = await this.connection.send(`news?seen=${seen}`, null);
        seen = version;
        this.show(poll, own);
      } catch (refusal) {
        if (!this.connection.isClosed && refusal instanceof Error) this.connection.say(refusal.message);
        await new Promise((resolve) => setTimeout(resolve, this.connection.isClosed ? 0 : 3000));
      }
    }
    this.box.hidden = true;
  }

  /**
   * @param {?Poll} poll
   * @param {OwnAnswer} own
   */
  show(poll, own) {
    if (JSON.stringify(poll) === this.shown) return;
    this.shown = JSON.stringify(poll);
    this.box.hidden = poll === null;
    if (!poll) return this.box.replaceChildren();
    const isGuess = poll.choices.length === 0;
    const words = Object.assign(make("p", isGuess ? "text" : "say", isGuess ? `${poll.words} ____` : poll.words), { dir: "auto" });
    this.box.replaceChildren(make("h2", "", isGuess ? "Guess the next word" : "The room is asked"), words, isGuess ? this.field(poll, own) : this.choices(poll), this.status);
    this.showOwn(own);
    this.box.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Poll} poll
   * @returns {HTMLElement}
   */
  choices(poll) {
    return make("div", "buttons", ...poll.choices.map((words, choice) => button("choice", words, () => this.answer({ poll: poll.id, choice }))));
  }

  /**
   * @param {Poll} poll
   * @param {OwnAnswer} own
   * @returns {HTMLElement}
   */
  field(poll, own) {
    const input = Object.assign(make("input", "guess"), { type: "text", value: own.guess ?? "", dir: "auto", autocomplete: "off" });
    input.setAttribute("aria-label", "Your guess");
    input.setAttribute("autocapitalize", "none");
    const form = make("form", "guess-form", input, make("button", "draw", "Send"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.answer({ poll: poll.id, guess: input.value });
    });
    return form;
  }

  /** @param {object} answer */
  async answer(answer) {
    this.status.textContent = "Sending…";
    try {
      this.showOwn(await this.connection.send("answer", answer));
    } catch (refusal) {
      this.status.textContent = refusal instanceof Error ? refusal.message : "";
    }
  }

  /** @param {OwnAnswer} own */
  showOwn({ choice, guess }) {
    all(this.box, ".choice").forEach((element, index) => element.setAttribute("aria-pressed", String(index === choice)));
    const counted = guess === null ? "Your vote is counted." : `Your guess, “${guess}”, is counted.`;
    this.status.textContent = choice === null && guess === null ? "" : `${counted} You can still change it.`;
  }
}
