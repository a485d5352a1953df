// One run: its figures, and its units or rows.

import { Refusal, changed, download, get, live, may, post, runPath, search } from "./api.js";
import { ask, field, h, show, toast } from "./dom.js";
import { count, dollars, duration, words } from "./format.js";
import { badge, empty, meter, when } from "./parts.js";
import { unitsView } from "./units.js";

/** @import { Run, Visit } from "./types.js" */

/** How much of a run's recent progress its pace is taken from, and the least that will do. */
const PACE_MS = 60_000;
const LEAST_PACE_MS = 3000;

/** @param {Visit} visit @param {string} id */
export function runPage({ root, query, signal }, id) {
  const estimate = estimator();
  let settled = false;

  async function draw() {
    /** @type {Run} */
    const run = await get(runPath(id));
    const work = run.kind === "pipeline" ? failedRows(run) : await unitsView(run, query, (unit) => askToCancel(run, unit));
    if (signal.aborted) return;
    settled = run.status === "completed";
    show(root,
      h("div.head", {},
        h("div.name", {}, h("h1", {}, run.title, badge(run.state)), h("small", {}, `${words(run.kind)} · ${run.id} · started `, when(run.created_at))),
        actions(run)),
      run.questions > 0 && h("a.notice", { href: `#/inbox${search({ run: id })}` },
        run.questions === 1 ? "A question waits for a decision." : `${count(run.questions)} questions wait for a decision.`, h("b", {}, "Review →")),
      run.reason && h("p.notice", {}, run.reason),
      run.state === "waiting" && !run.questions && !run.reason && h("p.notice", {}, "No question is open. If the run does not go on by itself, resume it."),
      figures(run, estimate(run)), work);
  }

  live(signal, async () => {
    if (settled) return;
    await draw().catch((/** @type {Error} */ error) => {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      if (!signal.aborted) show(root, empty("Not found", error.message, h("a.button", { href: "#/runs" }, "See all runs")));
    });
  });
}

/** @returns {(run: Run) => string} Given a run each time it is read, it says how long is left, or nothing. */
function estimator() {
  /** @type {{at: number, done: number}[]} */
  let seen = [];
  return ({ state, progress: { total, done } }) => {
    const at = performance.now();
    seen = state === "running" ? [...seen.filter((s) => at - s.at < PACE_MS), { at, done }] : [];
    const [first] = seen;
    if (!first || at - first.at < LEAST_PACE_MS || done <= first.done) return "";
    return `about ${duration(Math.max(((total - done) * (at - first.at)) / (done - first.done), 1000))} left`;
  };
}

/** @param {Run} run @param {string} left @returns {HTMLElement} */
function figures(run, left) {
  const { total, done, failed } = run.progress;
  /** @param {string} label @param {string} value @param {string} note @param {HTMLElement} [bar] */
  const figure = (label, value, note, bar) => h("div.card.figure", {}, h("small", {}, label), h("p", {}, h("b", {}, value), h("span.muted", {}, note)), bar);
  const cap = run.cap_usd;
  const failures = failed > 0 && `${count(failed)} ${run.state === "cancelled" ? "cancelled or failed" : "failed"}`;
  return h("div.figures", {},
    run.kind !== "chat" && figure(run.kind === "pipeline" ? "Rows" : "Progress", `${count(done)} of ${count(total)}`, [failures, left].filter(Boolean).join(", "), meter(run)),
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
  /** @param {string} label @param {string} format @param {string} extension */
  const saver = (label, format, extension) => h("button", {
    "data-key": format,
    onclick: () => download(`${path}/export?format=${format}`, `${run.id}.${extension}`).catch((/** @type {Error} */ error) => toast(error.message)),
  }, label);
  const resume = () => ask({ title: "Go on with this run?", action: "Resume", act: (values) => act(run, "resume", Object.fromEntries(values), "Resumed.") },
    field("Cap in dollars", h("input", { name: "budget", inputmode: "decimal", placeholder: run.cap_usd ?? "none" }), "What the run has spent so far counts against it."));
  return h("div.actions", {},
    run.kind === "pipeline" && saver("Download rows", "rows", "csv"),
    (run.kind === "jobs" || run.kind === "council") && saver("Report", "report", "md"),
    saver("Export events", "events", "jsonl"),
    open && run.status !== "running" && !run.questions && run.kind !== "chat" && h("button", { "data-key": "resume", onclick: resume }, "Resume"),
    open && h("button.risky", { "data-key": "cancel", onclick: () => askToCancel(run) }, "Cancel"));
}

/** @param {Run} run @param {string} verb @param {object} body @param {string} done */
async function act(run, verb, body, done) {
  await post(`${runPath(run.id)}/${verb}`, body);
  toast(done);
  changed();
}

/** @param {Run} run @param {string} [unit] Without one, the whole run. */
function askToCancel(run, unit) {
  /** @param {FormData} values */
  const cancel = (values) => act(run, "cancel", { reason: values.get("reason"), units: unit && [unit] }, "Cancelled.");
  ask({ title: `Cancel ${unit ?? "this run"}?`, action: unit ? "Cancel job" : "Cancel run", danger: true, act: cancel },
    h("p", {}, unit ? "It ends now and cannot be resumed. The other jobs go on." : "Unfinished work ends now and cannot be resumed. Finished work stays."),
    field("Reason", h("input", { name: "reason", placeholder: "Optional" })));
}
