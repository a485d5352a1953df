// A run's units, beside the timeline of the chosen one.

import { get, may, runPath, search } from "./api.js";
import { h, present, toast } from "./dom.js";
import { count, words } from "./format.js";
import { badge, empty, evidenceView, tabs } from "./parts.js";
import { timelineView } from "./timeline.js";

/** @import { Evidence, Run, Timeline, UnitPage } from "./types.js" */

const UNFINISHED = ["pending", "running", "waiting"];

/** @param {Run} run @param {URLSearchParams} query @param {(unit: string) => void} cancel @returns {Promise<HTMLElement>} */
export async function unitsView(run, query, cancel) {
  const path = runPath(run.id);
  const [state, after, before, until] = ["state", "after", "before", "until"].map((name) => query.get(name));
  const link = (/** @type {import("./api.js").Params} */ params) => `#${path}${search({ state, after, ...params })}`;

  /** @type {UnitPage} */
  const { units, next } = await get(`${path}/units`, { state, after });
  const chosen = query.get("unit") ?? units[0]?.id; // It may be on another page of the list.
  /** @type {Timeline | undefined} */
  const timeline = chosen && (await get(`${path}/timeline`, { unit: chosen, before }));
  const many = run.progress.total > 1;

  /** @param {Timeline} shown @returns {HTMLElement} */
  function details(shown) {
    const { unit, calls: [first] } = shown;
    if (run.state === "idle") unit.state = run.state;
    const links = { earlier: link({ unit: unit.id, before: first?.number, until: first?.started_at }), latest: link({ unit: unit.id }), until };
    return timelineView(shown, links, h("span.actions", {},
      (run.kind === "jobs" || run.kind === "council") && first && h("button.quiet", { onclick: () => showChanges(path, unit.id) }, "Changes"),
      many && may("run") && UNFINISHED.includes(unit.state) && h("button.quiet.risky", { onclick: () => cancel(unit.id) }, "Cancel job")));
  }

  const states = Object.entries(run.units).map(([name, n]) => /** @type {[string, string]} */ ([name, `${words(name)} ${count(n)}`]));
  return h("div.page", {},
    (states.length > 1 || state) && tabs("State", [["", `All ${count(run.progress.total)}`], ...states], state ?? "", (value) => link({ state: value, after: null })),
    h("div.split", {},
      many && units.length > 0 && h("nav.card.units", { "aria-label": "Units" },
        after && h("a", { href: link({ after: null }) }, "Back to the first"),
        units.map((u) => h("a.stop", { "data-key": u.id, href: link({ unit: u.id }), "aria-current": u.id === chosen && "true" }, h("span", {}, u.id), badge(u.state))),
        next && h("a", { href: link({ after: next }) }, "More")),
      timeline ? details(timeline) : empty("Nothing to show", "No unit is in this state.")));
}

/** @param {string} path @param {string} unit */
async function showChanges(path, unit) {
  /** @type {Evidence | void} */
  const evidence = await get(`${path}/evidence`, { unit }).catch((/** @type {Error} */ error) => toast(error.message));
  if (evidence) present(`Changes by ${unit}`, evidenceView({ ...evidence, summary: evidence.summary ?? "No change to a worktree is recorded." }, path, unit));
}
