// Numbers in words, written as src/text/format.rs and src/view write them.

/**
 * @param {number} value
 * @returns {string}
 */
export function count(value) {
  return Math.round(value).toLocaleString("en");
}

/**
 * @param {number} chance
 * @returns {string}
 */
export function percent(chance) {
  const share = chance * 100;
  if (share <= 0) return "0%";
  if (share < 0.005) return "<0.01%";
  if (share >= 99.95) return share < 100 ? ">99.9%" : "100%";
  return `${share.toFixed(share < 0.995 ? 2 : 1)}%`;
}

/**
 * A whole word's chance, which may be far too small for a percentage.
 * @param {number} chance
 * @returns {string}
 */
export function wordChance(chance) {
  const odds = 1 / chance;
  if (chance <= 0 || chance >= 1e-4) return percent(chance);
  if (odds < 1e6) return `1 in ${count(odds)}`;
  if (odds < 1e9) return `1 in ${(odds / 1e6).toFixed(odds < 1e7 ? 2 : 0)} million`;
  return odds < 1e12 ? `1 in ${(odds / 1e9).toFixed(0)} billion` : "less than 1 in a trillion";
}

/**
 * One of the steps from score to chance.
 * @param {number} value
 * @returns {string}
 */
export function stepNumber(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (value > 0 && size < 0.005) return "<0.01";
  const digits = size < 99.995 ? size.toFixed(2) : count(size);
  return value < 0 ? `−${digits}` : digits;
}
