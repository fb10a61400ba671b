// Finding and making the page's elements. Every text goes in as text, never as markup.

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].map((element) => /** @type {HTMLElement} */ (element));
}

/**
 * The first element that matches. The caller knows that there is one.
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function one(parent, selector) {
  return /** @type {HTMLElement} */ (parent.querySelector(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {string} words
 * @param {() => void} act
 * @returns {HTMLButtonElement}
 */
export function button(className, words, act) {
  const element = make("button", className, words);
  element.type = "button";
  element.addEventListener("click", act);
  return element;
}

/**
 * What the browser keeps for this page. It may keep nothing for a file, and the values then last until the page is closed.
 * Each value has a key of its own, so that two tabs never overwrite each other's.
 */
export class Kept {
  /** @param {string} prefix */
  constructor(prefix) {
    this.prefix = prefix;
    /** @type {Map<string, string | null>} The values that the browser has refused. */
    this.refused = new Map();
  }

  /**
   * @param {string} name
   * @returns {any} The value, or null if there is none.
   */
  get(name) {
    try {
      return JSON.parse((this.refused.has(name) ? this.refused.get(name) : localStorage.getItem(`${this.prefix} ${name}`)) ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    try {
      localStorage.setItem(`${this.prefix} ${name}`, JSON.stringify(value));
      this.refused.delete(name);
    } catch {
      this.refused.set(name, JSON.stringify(value));
    }
  }
}
