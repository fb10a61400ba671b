// The page's requests to the room. While the connection is lost, they wait and try again.

import { Kept, one } from "./dom.js";

const RETRY_MILLISECONDS = 1500;
/** The room answers a request for news within 20 seconds, so a longer silence means that the connection is lost. */
const SILENCE_MILLISECONDS = 30000;

export class Connection {
  constructor() {
    /** All that this phone keeps belongs to this one room. */
    this.kept = new Kept(`neartie ${location.pathname}`);
    /** @type {string} A random name, by which the room gives this phone its turn and its one vote. */
    this.phone = this.kept.get("phone") ?? [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");
    this.kept.set("phone", this.phone);
    this.isClosed = false;
    this.notice = one(document, ".connection");
  }

  /** @param {string} words They are empty while all is well. */
  say(words) {
    this.notice.textContent = words;
    this.notice.hidden = words === "";
  }

  /**
   * Gives the room's answer, or throws its refusal.
   * @param {string} route
   * @param {?object} body Without one, the request is a GET.
   * @param {AbortSignal} [unwanted] Ends the request, once its answer is no longer wanted.
   * @returns {Promise<any>}
   */
  async send(route, body, unwanted) {
    for (;;) {
      if (this.isClosed) throw new Error("The room has closed.");
      const answer = await this.attempt(route, body, unwanted);
      if (unwanted?.aborted) throw new Error("");
      // A proxy answers with these two while it can't reach the room.
      if (answer === null || answer.status === 502 || answer.status === 504) {
        this.say("The connection is lost, or the room has closed. Your text is kept, and this page keeps trying.");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      } else if (answer.status === 404 || answer.status === 410) {
        this.isClosed = true;
        this.say("The room has closed. The sliders still work on this chart.");
      } else {
        this.say("");
        if (answer.status !== 200) throw new Error(answer.json?.error ?? "The room couldn't answer.");
        return answer.json;
      }
    }
  }

  /**
   * @param {string} route
   * @param {?object} body
   * @param {AbortSignal} [unwanted]
   * @returns {Promise<?{status: number, json: any}>} It is null if the room couldn't be reached.
   */
  async attempt(route, body, unwanted) {
    const ending = new AbortController();
    const end = () => ending.abort();
    // A map or a race may wait its turn for longer.
    const timer = route === "map" || route === "race" ? 0 : setTimeout(end, SILENCE_MILLISECONDS);
    unwanted?.addEventListener("abort", end);
    addEventListener("offline", end);
    try {
      const headers = { "x-phone": this.phone, "content-type": "application/json" };
      const response = await fetch(route, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal: ending.signal });
      const isJson = response.headers.get("content-type") === "application/json";
      return { status: response.status, json: isJson ? await response.json() : null };
    } catch {
      return null;
    } finally {
      clearTimeout(timer);
      removeEventListener("offline", end);
    }
  }
}
