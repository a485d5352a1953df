const cents = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const small = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/** Keeps three digits of an amount that cents would hide. @param {number} usd @returns {string} */
export const dollars = (usd) => (usd > 0 && usd < 0.1 ? small : cents).format(usd);

/** @param {number} n @returns {string} */
export const count = (n) => n.toLocaleString("en-US");

/** @param {number} ms @returns {string} */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** @param {string} time @returns {string} How long ago it was, or how long until it is. */
export function ago(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  for (const [unit, size] of /** @type {const} */ ([["day", 86400], ["hour", 3600], ["minute", 60]])) {
    if (Math.abs(seconds) >= size) return relative.format(Math.trunc(seconds / size), unit);
  }
  return "just now";
}

/** Turns a name such as operator_rejected into words. @param {string} name @returns {string} */
export const words = (name) => name.replace(/[_-]/g, " ").replace(/^./, (first) => first.toUpperCase());

/**
 * Spells out the characters that could hide or reorder text, so that what a person
 * approves is what they read.
 * @param {string} text
 * @returns {string}
 */
export const visible = (text) =>
  text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\u200b\u202a-\u202e\u2066-\u2069]|\r(?!\n|$)/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
