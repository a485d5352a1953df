// What one unit did, in order.

import { h } from "./dom.js";
import { count, counted, dollars, duration, spread, words } from "./format.js";
import { badge, block, checkView, tone } from "./parts.js";

/** @import { Call, Question, Timeline, ToolUse } from "./types.js" */

/**
 * @param {Timeline} timeline
 * @param {{earlier: string, latest: string, until: string | null}} links On an earlier page, until is when the next page begins.
 * @param {HTMLElement} actions
 * @returns {HTMLElement}
 */
export function timelineView({ unit, calls, earlier, questions }, links, actions) {
  const onThisPage = (/** @type {number} */ at) => (!earlier || at >= Date.parse(calls[0].started_at)) && (!links.until || at < Date.parse(links.until));
  const entries = [
    ...calls.map((call) => ({ at: Date.parse(call.started_at), view: callView(call) })),
    ...questions.filter((q) => onThisPage(Date.parse(q.created_at))).map((q) => ({ at: Date.parse(q.created_at), view: questionView(q) })),
  ].sort((a, b) => a.at - b.at);
  return h("section.card", { "data-key": unit.id },
    h("h2", {}, unit.id, badge(unit.state), actions),
    unit.reason && h("p.muted.reason", {}, unit.reason),
    earlier > 0 && h("a.pager", { href: links.earlier }, `↑ ${counted(earlier, "earlier call")}`),
    entries.length ? h("ol.timeline", {}, entries.map((entry) => entry.view)) : h("p.muted", {}, "It has made no call."),
    links.until && h("a.pager", { href: links.latest }, "↓ The latest calls"));
}

/** @param {string} time @returns {HTMLElement} */
const clock = (time) => h("time", { datetime: time }, new Date(time).toLocaleTimeString([], { hourCycle: "h23" }));

/** @param {Call} call @returns {HTMLElement} */
function callView(call) {
  const running = call.status === "running";
  const facts = running ? [duration(Math.max(Date.now() - Date.parse(call.started_at), 0))]
    : [duration(call.wall_ms), `${count(call.input_tokens)} in, ${count(call.output_tokens)} out`, call.held_usd ? `up to ${dollars(call.spent_usd + call.held_usd)}` : dollars(call.spent_usd)];
  return h("li", { "data-key": call.number, "data-tone": tone(call.status) },
    call.prompt && h("p.said.prompt", {}, call.prompt),
    h("header", {}, h("b", {}, call.model), call.status !== "completed" && badge(call.status), h("span.muted", {}, facts.join(" · ")), clock(call.started_at)),
    call.text && h("p.said", {}, call.text),
    call.error && h("p.fault", {}, call.error),
    call.tools?.map(toolView),
    call.checks?.map((check) => checkView(check, !check.accepted)));
}

/** @param {ToolUse} tool @returns {HTMLElement} */
const toolView = (tool) =>
  h("details.fold", {},
    h("summary", {}, h("b", {}, tool.name), h("code", {}, spread(tool.arguments)), badge(tool.result === undefined ? "pending" : tool.failed ? "failed" : "ok")),
    block(spread(tool.arguments)), tool.result !== undefined && block(tool.result || "It returned nothing."));

/** @param {Question} question @returns {HTMLElement} */
function questionView({ id, kind, decision, created_at }) {
  const state = decision?.outcome ?? "waiting";
  return h("li", { "data-key": id, "data-tone": tone(state) },
    h("header", {}, h("b", {}, words(kind)), badge(state), decision?.by && h("span.muted", {}, `by ${decision.by}`), clock(decision?.at ?? created_at)),
    decision?.reason && h("p.said", {}, decision.reason),
    decision?.input != null && block(JSON.stringify(decision.input)));
}
