// The four sliders of a chart.

/** @import {Stages} from "./chances.js" */
/** @import {Slider} from "./rows.js" */
import { make } from "./dom.js";

/** A finger must move sideways by so many pixels before it counts as moving the slider, and not as scrolling. */
const SIDEWAYS = 8;

export class Sliders {
  /**
   * @param {Slider[]} sliders
   * @param {Stages} stages Moving a slider changes its value in these.
   * @param {() => void} onMove
   * @param {Stages} stops Further values that the sliders must be able to reach.
   */
  constructor(sliders, stages, onMove, stops) {
    this.sliders = sliders;
    this.stages = stages;
    /** @type {(() => void)[]} Each puts one slider where its stage stands. */
    this.showers = [];
    this.more = make("details", "", make("summary", "", "Top-k, top-p and min-p"));
    this.element = make("div", "sliders");
    for (const slider of sliders) {
      const stage = this.stage(slider.field);
      const stop = stops.find(([field]) => field === slider.field)?.[1] ?? stage[1];
      const isFilter = slider.field !== "temperature";
      this.more.open ||= isFilter && (stage[1] !== slider.off || stop !== slider.off);
      (isFilter ? this.more : this.element).append(this.slider(slider, stage, stop, onMove));
    }
    this.element.append(this.more);
    this.show();
  }

  /**
   * @param {string} field
   * @returns {Stages[number]}
   */
  stage(field) {
    return this.stages.find(([name]) => name === field) ?? [field, 0];
  }

  /** @param {Stages} values */
  set(values) {
    for (const [field, value] of values) this.stage(field)[1] = value;
    this.show();
  }

  show() {
    this.showers.forEach((show) => show());
  }

  /** @returns {string} The temperature, and the filters that are on. */
  inWords() {
    const isOn = (/** @type {Slider} */ { field, off }) => field === "temperature" || this.stage(field)[1] !== off;
    const words = (/** @type {Slider} */ { field, short }) => {
      const value = this.stage(field)[1];
      return `${short} ${field !== "top_k" && Number(value.toFixed(2)) === value ? value.toFixed(2) : value}`;
    };
    return this.sliders.filter(isOn).map(words).join(", ");
  }

  /**
   * @param {Slider} slider
   * @param {Stages[number]} stage
   * @param {number} stop
   * @param {() => void} onMove
   * @returns {HTMLElement}
   */
  slider({ field, name, off, notches }, stage, stop, onMove) {
    const place = (/** @type {number} */ value) => (field === "top_k" && value === off ? Infinity : value);
    const values = [...new Set([...notches, stage[1], stop])].sort((a, b) => place(a) - place(b));
    const input = Object.assign(make("input", ""), { type: "range", name: field, max: values.length - 1 });
    const shown = make("span", "value");
    shown.setAttribute("aria-hidden", "true");
    const show = () => {
      input.valueAsNumber = values.indexOf(stage[1]);
      shown.textContent = stage[1] === off && field !== "temperature" ? "off" : String(stage[1]);
      input.setAttribute("aria-valuetext", shown.textContent);
    };
    this.showers.push(show);
    const apply = () => {
      if (values[input.valueAsNumber] === stage[1]) return;
      stage[1] = values[input.valueAsNumber];
      show();
      onMove();
    };
    ignoreScrolling(input, apply, show);
    return make("label", "slider", name, input, shown);
  }
}

/**
 * A browser moves the knob as soon as a finger lands on it. That counts only once the finger has moved sideways, or has
 * lifted without scrolling the page.
 * @param {HTMLInputElement} input
 * @param {() => void} apply Takes over the knob's position.
 * @param {() => void} putBack
 */
function ignoreScrolling(input, apply, putBack) {
  /** @type {?{x: number, y: number, isScrolling: boolean}} A touch that hasn't turned out to be a slide. */
  let touch = null;
  input.addEventListener("pointerdown", (event) => {
    touch = event.pointerType === "touch" ? { x: event.clientX, y: event.clientY, isScrolling: false } : null;
  });
  input.addEventListener("pointermove", (event) => {
    if (!touch || touch.isScrolling) return;
    const [across, down] = [Math.abs(event.clientX - touch.x), Math.abs(event.clientY - touch.y)];
    if (across > SIDEWAYS && across > down) touch = null;
  });
  input.addEventListener("pointercancel", () => {
    if (!touch) return;
    touch.isScrolling = true;
    putBack();
  });
  input.addEventListener("pointerup", () => {
    touch = null;
    apply();
  });
  input.addEventListener("keydown", () => (touch = null));
  input.addEventListener("touchend", () => touch?.isScrolling && setTimeout(() => ((touch = null), putBack())));
  input.addEventListener("input", () => {
    if (!touch) apply();
    else if (touch.isScrolling) putBack();
  });
}
