// The questions that wait for a person, from runs of every kind.

import { answerControl } from "./answer.js";
import { changed, get, live, may, post, runPath, search } from "./api.js";
import { ask, field, fixed, form, h, show, toast } from "./dom.js";
import { count, visible, words } from "./format.js";
import { block, checkView, diffView, empty, when } from "./parts.js";

/** @import { Evidence, Question, Visit } from "./types.js" */

/** How many questions are shown at once, as each reads a diff. */
const SHOWN = 20;

/** @param {Visit} visit */
export function inboxPage({ root, query, signal }) {
  const run = query.get("run");
  const [list, rest] = [h("div.questions"), h("div")];
  root.replaceChildren(h("div.head", {}, h("h1", {}, "Inbox"), run && h("a.button", { href: "#/inbox" }, "Show every run's")), list, rest);

  // A card is built once and then left alone, since it holds what the person has typed.
  /** @type {Map<string, HTMLElement>} */
  const cards = new Map();
  live(signal, async () => {
    /** @type {{questions: Question[], more: number}} */
    const { questions, more } = await get("/questions", { run, limit: SHOWN });
    const open = new Map(questions.map((q) => [`${q.run}/${q.id}`, q]));
    for (const [key, card] of cards) {
      if (!open.has(key) && cards.delete(key)) card.remove();
    }
    for (const [key, question] of open) {
      if (!cards.has(key)) cards.set(key, list.appendChild(await card(question)));
    }
    show(rest, !cards.size && empty("All clear", "When a run needs a decision, its question shows up here."),
      more > 0 && h("p.muted", {}, `${count(more)} more will show as these are decided.`));
  });
}

/** @param {Question} q @returns {Promise<HTMLElement>} A question is never shown without its evidence. */
async function card(q) {
  const path = runPath(q.run);
  /** @type {[import("./types.js").Run, Evidence]} */
  const [run, evidence] = await Promise.all([get(path), get(`${path}/evidence`, { unit: q.unit })]);
  return h("article.card.question.stop", { tabindex: -1, "data-unit": q.unit },
    h("header", {}, h("h2", {}, evidence.title ?? `${words(q.kind)}: ${q.unit}`),
      h("span.muted", {}, h("a", { href: `#${path}${search({ unit: q.unit })}` }, run.title), " · asked ", when(q.created_at), q.expires_at && [" · expires ", when(q.expires_at)])),
    h("div.stack", {}, evidence.detail ? h("p.terms", {}, visible(evidence.detail)) : payloadView(q.payload), evidenceView(evidence)),
    may("approve") ? decisionForm(q) : h("p.muted", {}, "To decide this, sign in with a token that has the approve scope."));
}

/** @param {Record<string, unknown>} payload @returns {HTMLElement} */
function payloadView(payload) {
  /** @param {unknown} value */
  const describe = (value) => (typeof value === "object" ? block(JSON.stringify(value, null, 2)) : visible(String(value)));
  return h("dl", {}, Object.entries(payload).map(([key, value]) => [h("dt", {}, words(key)), h("dd", {}, describe(value))]));
}

/** @param {Evidence} evidence @returns {HTMLElement} */
const evidenceView = ({ answer, checks, summary, flags, diff, no_diff }) =>
  h("div.stack", {},
    answer && [h("h3", {}, "The model says"), h("p.said", {}, visible(answer))],
    flags?.map((flag) => h("p.warning", {}, flag)),
    summary && h("h3", {}, summary),
    diff && diffView(diff),
    no_diff && h("p.warning", {}, `The diff cannot be shown here: ${no_diff}`),
    checks?.map((check) => checkView(check, true)));

/** @param {Question} q @returns {HTMLElement} */
function decisionForm(q) {
  const answer = answerControl(q.schema);
  /** @param {object} verdict @param {string} done */
  async function decide(verdict, done) {
    await post(`${runPath(q.run)}/questions/${encodeURIComponent(q.id)}/decision`, verdict);
    toast(`${done} ${q.unit}.`);
    fixed("main").focus({ preventScroll: true });
    changed();
  }
  const reject = () => ask({ title: `Reject ${q.unit}?`, action: "Reject", danger: true, act: (values) => decide({ action: "reject", reason: values.get("reason") }, "Rejected") },
    field("Reason", h("input", { name: "reason", placeholder: "Optional" }), "It is recorded with your name."));
  return form("form.decision", async () => decide({ action: "answer", input: answer.read() }, answer.view ? "Answered" : "Approved"),
    answer.view,
    h("div.actions", {}, h("button.risky", { type: "button", onclick: reject }, "Reject"), h("button.primary", { onclick: firstClickOnly }, answer.view ? "Send answer" : "Approve")));
}

/** The next card moves under the pointer, and a double click must not approve that too. @param {MouseEvent} event */
function firstClickOnly(event) {
  if (event.detail > 1) event.preventDefault();
}
