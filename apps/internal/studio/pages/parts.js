// The pieces that several pages show.

import { get } from "./api.js";
import { form, h } from "./dom.js";
import { ago, count, duration, words } from "./format.js";

/** @import { Check, Diff, Evidence, Run } from "./types.js" */

const TONES = {
  good: ["succeeded", "accepted", "ok", "complete", "answered", "passed"],
  busy: ["running"],
  wait: ["waiting", "asked"],
  plain: ["pending", "idle", "cancelled", "completed"],
};

/** @param {string} state @returns {string} A kind's own final states are taken for failures. */
export const tone = (state) => Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "bad";

/** @param {string} state @returns {HTMLElement} */
export const badge = (state) => h("span.badge", { "data-tone": tone(state) }, words(state));

/** @param {string} time @returns {HTMLElement} */
export const when = (time) => h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));

/** @param {string} text @returns {HTMLElement} */
export const block = (text) => h("pre", { tabindex: 0 }, text);

/** @param {string} title @param {string} text @param {HTMLElement | false} [action] @returns {HTMLElement} */
export const empty = (title, text, action) => h("div.empty", {}, h("h2", {}, title), h("p", {}, text), action);

/** @param {Run} run @returns {HTMLElement} */
export function meter({ state, progress: { total, done, failed } }) {
  const share = (/** @type {number} */ n) => `${total ? (100 * n) / total : 0}%`;
  return h("span.meter", { role: "img", "aria-label": `${count(done)} of ${count(total)} done, ${count(failed)} failed` },
    h("i.good", { "--share": share(done - failed) }), failed > 0 && h(state === "cancelled" ? "i.plain" : "i.bad", { "--share": share(failed) }));
}

/**
 * A row of links, of which one is chosen.
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => string} link
 * @returns {HTMLElement}
 */
export const tabs = (label, choices, chosen, link) =>
  h("nav.tabs", { "aria-label": label },
    choices.map(([value, text]) => h("a", { href: link(value), "aria-current": value === chosen && "true" }, text)));

/** @param {Check} check @param {boolean} open @returns {HTMLElement} */
export function checkView(check, open) {
  const state = check.outcome === "interrupt_requested" ? "asked" : check.accepted ? "passed" : "failed";
  const output = [check.reason, check.stdout, check.stderr].filter(Boolean).join("\n");
  return h("details.fold", { open: open && output !== "" },
    h("summary", {}, h("b", {}, "Check"), h("code", {}, check.command?.join(" ") || "the answer's schema"),
      h("span.muted", {}, check.exit_code !== null && `exit ${check.exit_code} · `, duration(check.wall_ms)), badge(state)),
    block(output || "It printed nothing."));
}

/** A file with more lines is laid out only once it comes into view. */
const LONG_DIFF = 300;

/** @param {string[]} lines @returns {HTMLElement[]} Each with its number in the new file, if it is there. */
function diffLines(lines) {
  let next = 0;
  return lines.map((line) => {
    next = Number(/^@@ -\S+ \+(\d+)/.exec(line)?.[1] ?? next);
    return h("span", { "data-mark": line[0], "data-line": line[0] === "+" || line[0] === " " ? next++ : null }, line, "\n");
  });
}

/** @param {Diff} diff @returns {HTMLElement} One section for each file. */
function diffView(diff) {
  const files = diff.text.split(/^(?=diff --git )/m).filter(Boolean).map((patch) => {
    const [title, ...lines] = patch.replace(/\n$/, "").split("\n");
    const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
    const body = lines.filter((line, i) => (firstHunk >= 0 && i >= firstHunk) || !/^(index|---|\+\+\+) /.test(line));
    const marked = (/** @type {string} */ mark) => body.filter((line) => line[0] === mark).length;
    return h("details.fold", { open: true },
      h("summary", {}, h("code", {}, title.replace(/^diff --git a\/(.*) b\/\1$/, "$1")),
        h("span.added", {}, `+${marked("+")}`), h("span.removed", {}, `−${marked("-")}`)),
      h(body.length > LONG_DIFF ? "pre.diff.long" : "pre.diff", { tabindex: 0 }, diffLines(body)));
  });
  return h("div.stack", {}, files, diff.truncated && h("p.warning", {}, "The diff goes on, and only its start is shown."));
}

/** @param {string} answer @param {boolean | undefined} cut @param {string} path @param {string} unit @returns {HTMLElement} */
function answerView(answer, cut, path, unit) {
  const said = h("p.said", {}, answer);
  async function showWhole() {
    /** @type {Evidence} */
    const whole = await get(`${path}/evidence`, { unit, whole: "true" });
    said.textContent = whole.answer ?? "";
    view.replaceChildren(said);
  }
  const view = h("div.stack", {}, said,
    cut && form("form", showWhole, h("p.warning", {}, "The answer is cut here: only its start is shown. ", h("button", {}, "Show the whole answer"))));
  return view;
}

/** @param {Evidence} evidence @param {string} path The run's. @param {string} unit @returns {HTMLElement} */
export const evidenceView = ({ answer, answer_cut, checks, summary, flags, diff, no_diff }, path, unit) =>
  h("div.stack", {},
    answer && [h("h3", {}, "The model says"), answerView(answer, answer_cut, path, unit)],
    flags?.map((flag) => h("p.warning", {}, flag)),
    summary && h("h3", {}, summary),
    diff && diffView(diff),
    no_diff && h("p.warning", {}, `The diff cannot be shown here: ${no_diff}`),
    checks?.map((check) => checkView(check, true)));
