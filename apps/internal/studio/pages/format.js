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
  if (ms >= 3_600_000) return `${Math.floor(ms / 3_600_000)} h ${Math.floor(ms / 60_000) % 60} min`;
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

/** Controls, format characters and fillers, but for the joiners that emoji and some scripts need beside a letter of theirs. */
const HIDDEN = /(?![\t\n\u200c\u200d]|\r\n|\r$)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u115f\u1160\u3164\uffa0\u{e0100}-\u{e01ef}]|(?<=^|[\0-~])[\u200c\u200d]/gu;

/**
 * Spells out the characters that could hide or reorder text, so that what a person
 * approves is what they read.
 * @param {string} text
 * @returns {string}
 */
export const visible = (text) =>
  text.replace(HIDDEN, (c) => {
    const hex = (c.codePointAt(0) ?? 0).toString(16);
    return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, "0")}`;
  });

/** @param {number} n @param {string} noun @returns {string} */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Sets a tool's arguments out one to a line, with their text unescaped. @param {string} json @returns {string} */
export function spread(json) {
  if (/\d{16}/.test(json)) return json; // Parsing could round such a number.
  try {
    // Later lines are indented, so that a text cannot pass for another argument.
    const line = (/** @type {[string, unknown]} */ [name, value]) => `${name}: ${typeof value === "string" ? value.trimEnd() : JSON.stringify(value)}`.replaceAll("\n", "\n    ");
    return Object.entries(JSON.parse(json)).map(line).join("\n") || json;
  } catch {
    return json; // It was cut short.
  }
}
