// One run: its figures, and its units or rows.

import { changed, download, get, live, may, post, runPath, search } from "./api.js";
import { ask, field, h, show, toast } from "./dom.js";
import { count, dollars, words } from "./format.js";
import { badge, empty, meter, when } from "./parts.js";
import { timelineView } from "./timeline.js";

/** @import { Run, Timeline, Unit, Visit } from "./types.js" */

/** @param {Visit} visit @param {string} id */
export function runPage({ root, query, signal }, id) {
  const path = runPath(id);
  const after = query.get("after");
  const link = (/** @type {import("./api.js").Params} */ params) => `#${path}${search({ after, ...params })}`;

  /** @returns {Promise<HTMLElement>} */
  async function unitsView() {
    /** @type {{units: Unit[], next?: string}} */
    const { units, next } = await get(`${path}/units`, { after });
    const unit = units.find((u) => u.id === query.get("unit")) ?? units[0];
    if (!unit) return empty("Nothing to show", "This run has no units here.");
    /** @type {Timeline} */
    const timeline = await get(`${path}/timeline`, { unit: unit.id, before: query.get("before") });
    return h("div.split", {},
      (units.length > 1 || after) && h("nav.card.units", { "aria-label": "Units" },
        after && h("a", { href: link({ after: null }) }, "Back to the first"),
        units.map((u) => h("a.stop", { "data-key": u.id, href: link({ unit: u.id }), "aria-current": u === unit && "true" }, h("span", {}, u.id), badge(u.state))),
        next && h("a", { href: link({ after: next }) }, "More")),
      timelineView(unit, timeline, link({ unit: unit.id, before: timeline.calls[0]?.number })));
  }

  live(signal, async () => {
    /** @type {Run} */
    const run = await get(path);
    const work = run.kind === "pipeline" ? failedRows(run) : await unitsView();
    if (signal.aborted) return;
    show(root,
      h("div.head", {},
        h("div.name", {}, h("h1", {}, run.title, badge(run.state)), h("small", {}, `${words(run.kind)} · ${run.id} · started `, when(run.created_at))),
        actions(run)),
      run.questions > 0 && h("a.notice", { href: `#/inbox${search({ run: id })}` },
        run.questions === 1 ? "A question waits for a decision." : `${count(run.questions)} questions wait for a decision.`, h("b", {}, "Review →")),
      run.reason && h("p.notice", {}, run.reason),
      figures(run), work);
  });
}

/** @param {Run} run @returns {HTMLElement} */
function figures(run) {
  const { total, done, failed } = run.progress;
  /** @param {string} label @param {string} value @param {string} note @param {HTMLElement} [bar] */
  const figure = (label, value, note, bar) => h("div.card.figure", {}, h("small", {}, label), h("p", {}, h("b", {}, value), h("span.muted", {}, note)), bar);
  const cap = run.cap_usd;
  return h("div.figures", {},
    run.kind !== "chat" && figure(run.kind === "pipeline" ? "Rows" : "Progress", `${count(done)} of ${count(total)}`, failed ? `${count(failed)} ${run.state === "cancelled" ? "cancelled or failed" : "failed"}` : "", meter(run)),
    figure("Spent", dollars(run.spent_usd), (cap === undefined ? "no cap" : `of ${dollars(cap)}`) + (run.held_usd ? `, ${dollars(run.held_usd)} held` : ""),
      cap ? h("span.meter", {}, h("i", { "--share": `${(100 * (run.spent_usd + run.held_usd)) / cap}%` })) : undefined),
    figure("Tokens", count(run.input_tokens + run.output_tokens), `${count(run.input_tokens)} in, ${count(run.output_tokens)} out`));
}

/** @param {Run} run @returns {HTMLElement} */
function failedRows({ progress: { failed, failed_rows: rows = [] } }) {
  if (!failed) return empty("No row has failed", "Any that does is listed here, with its line and the reason.");
  return h("section.card", {},
    h("h2", {}, "Failed rows", rows.length < failed && h("span.muted", {}, `${count(rows.length)} of ${count(failed)}. The output has them all.`)),
    h("table", {}, h("tr", {}, h("th", {}, "Line"), h("th", {}, "Reason")),
      rows.map((row) => h("tr", { "data-key": row.line }, h("td", {}, count(row.line)), h("td", {}, row.reason)))));
}

/** @param {Run} run @returns {HTMLElement} */
function actions(run) {
  const path = runPath(run.id);
  const open = may("run") && run.status !== "completed";
  /** @param {string} verb @param {object} body @param {string} done */
  async function act(verb, body, done) {
    await post(`${path}/${verb}`, body);
    toast(done);
    changed();
  }
  /** @param {string} label @param {string} format @param {string} extension */
  const saver = (label, format, extension) => h("button", {
    "data-key": format,
    onclick: () => download(`${path}/export?format=${format}`, `${run.id}.${extension}`).catch((/** @type {Error} */ error) => toast(error.message)),
  }, label);
  const resume = () => ask({ title: "Go on with this run?", action: "Resume", act: (values) => act("resume", Object.fromEntries(values), "Resumed.") },
    field("Cap in dollars", h("input", { name: "budget", inputmode: "decimal", placeholder: run.cap_usd ?? "none" }), "What the run has spent so far counts against it."));
  const cancel = () => ask({ title: "Cancel this run?", action: "Cancel run", danger: true, act: (values) => act("cancel", Object.fromEntries(values), "Cancelled.") },
    h("p", {}, "Unfinished work ends now and cannot be resumed. Finished work stays."),
    field("Reason", h("input", { name: "reason", placeholder: "Optional" })));
  return h("div.actions", {},
    run.kind === "pipeline" && saver("Download rows", "rows", "csv"),
    (run.kind === "jobs" || run.kind === "council") && saver("Report", "report", "md"),
    saver("Export events", "events", "jsonl"),
    open && run.status !== "running" && !run.questions && run.kind !== "chat" && h("button", { "data-key": "resume", onclick: resume }, "Resume"),
    open && h("button.risky", { "data-key": "cancel", onclick: cancel }, "Cancel"));
}
