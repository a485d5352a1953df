// The list of runs.

import { get, live, may, runPath, search } from "./api.js";
import { h, show } from "./dom.js";
import { count, dollars, words } from "./format.js";
import { badge, empty, meter, tabs, when } from "./parts.js";
import { askForRun } from "./start.js";

/** @import { Run, Visit } from "./types.js" */

/** @param {Visit} visit */
export function runsPage({ root, query, signal }) {
  const [status, kind, after] = ["status", "kind", "after"].map((name) => query.get(name) ?? "");
  const link = (/** @type {Record<string, string>} */ change) => `#/runs${search({ status, kind, ...change })}`;
  live(signal, async () => {
    /** @type {{runs: Run[], next?: string}} */
    const { runs, next } = await get("/runs", { status, kind, after });
    if (signal.aborted) return;
    show(root,
      h("div.head", {}, h("h1", {}, "Runs"),
        tabs("Status", [["", "All"], ["running", "Running"], ["waiting", "Waiting"], ["completed", "Ended"]], status, (value) => link({ status: value })),
        tabs("Kind", [["", "Any"], ["jobs", "Jobs"], ["pipeline", "Pipelines"], ["council", "Councils"], ["chat", "Chats"]], kind, (value) => link({ kind: value }))),
      runs.length ? h("ul.card.runs", {}, runs.map(row))
        : status || kind ? empty("No such runs", "Try another filter.")
        : empty("No runs yet", "Start one here or from the command line. It shows up as it begins.", may("run") && h("button", { onclick: askForRun }, "Start a run")),
      h("div.actions", {}, after && h("a.button", { href: link({}) }, "Newest"), next && h("a.button", { href: link({ after: next }) }, "Older")));
  });
}

/** @param {Run} run @returns {HTMLElement} */
function row(run) {
  const { total, done, failed } = run.progress;
  return h("li", { "data-key": run.id },
    h("a.stop", { href: `#${runPath(run.id)}` },
      h("span.name", {}, h("b", {}, run.title), h("small", {}, `${words(run.kind)} · ${run.reason ?? run.id}`)),
      h("span.state", {}, badge(run.state), run.questions > 0 && h("span.count", { title: "Open questions" }, run.questions)),
      h("span.progress", {}, run.kind !== "chat" && [meter(run),
        h("small", {}, `${count(done)} of ${count(total)}`, failed > 0 && run.state !== "cancelled" && h("span.removed", {}, ` · ${count(failed)} failed`))]),
      h("span.cost", {}, dollars(run.spent_usd)),
      when(run.created_at)));
}
