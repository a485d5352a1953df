// The questions that wait for a person, from runs of every kind.

import { answerControl } from "./answer.js";
import { changed, get, live, may, post, runPath, search } from "./api.js";
import { ask, field, fixed, form, h, show, toast } from "./dom.js";
import { count, spread, words } from "./format.js";
import { block, empty, evidenceView, when } from "./parts.js";

/** @import { Evidence, Inbox, Question, Run, Visit } from "./types.js" */

/** How many questions are shown at once, as each reads a diff. */
const SHOWN = 20;

/** @param {Visit} visit */
export function inboxPage({ root, query, signal }) {
  const run = query.get("run");
  const [list, rest] = [h("div.questions"), h("div")];
  root.replaceChildren(h("div.head", {}, h("h1", {}, "Inbox"), run && h("a.button", { href: "#/inbox" }, "Show all questions")), list, rest);

  // A card is built once and then left alone, since it holds what the person has typed.
  /** @type {Map<string, HTMLElement>} */
  const cards = new Map();
  live(signal, async () => {
    /** @type {Inbox} */
    const { questions, more } = await get("/questions", { run, limit: SHOWN });
    const open = new Map(questions.map((q) => [`${q.run}/${q.id}`, q]));
    for (const [key, card] of cards) {
      if (!open.has(key) && cards.delete(key)) close(card);
    }
    for (const [key, question] of open) {
      if (!cards.has(key)) cards.set(key, list.appendChild(card(question)));
    }
    show(rest, !cards.size && empty("All clear", "When a run needs a decision, its question shows up here."),
      more > 0 && h("p.muted", {}, `${count(more)} more will show as these are decided.`));
  });
}

/**
 * Marks a question that someone else decided, or that lapsed. Its card keeps its
 * place, or the next one's button would move under a pointer that is about to click.
 * @param {HTMLElement} card
 */
function close(card) {
  card.style.minHeight = `${card.offsetHeight}px`;
  card.classList.add("closed");
  card.querySelector(".decision")?.replaceWith(
    h("div.decision.stack", {}, h("p", {}, "This is no longer open."), h("button", { onclick: () => dismiss(card) }, "Dismiss")));
}

/** Removes a card, and gives the focus to the one that takes its place. @param {Element} card */
function dismiss(card) {
  const next = /** @type {HTMLElement | null} */ (card.nextElementSibling ?? card.previousElementSibling);
  card.remove();
  (next ?? fixed("main")).focus();
}

/** @param {Question} q @returns {HTMLElement} It offers a decision only once its evidence has come. */
function card(q) {
  const path = runPath(q.run);
  const view = h("article.card.question.stop", { tabindex: -1, "data-unit": q.unit });
  /** @param {string} title @param {string} run */
  const header = (title, run) => h("header", {}, h("h2", {}, title),
    h("span.muted", {}, h("a", { href: `#${path}${search({ unit: q.unit })}` }, run), " · asked ", when(q.created_at), q.expires_at && [" · expires ", when(q.expires_at)]));
  const { tool, arguments: given } = q.payload;
  const call = q.kind === "tool-approval" && typeof given === "string" && block(spread(given));
  const title = call ? `Let ${q.unit} call ${tool}?` : `${words(q.kind)}: ${q.unit}`;

  async function load() {
    view.replaceChildren(header(title, q.run), h("p.muted", {}, "Fetching its evidence…"));
    try {
      /** @type {[Run, Evidence]} */
      const [run, evidence] = await Promise.all([get(path), get(`${path}/evidence`, { unit: q.unit })]);
      view.replaceChildren(header(evidence.title ?? title, run.title),
        h("div.stack", {}, evidence.detail ? h("p.terms", {}, evidence.detail) : call || payloadView(q.payload), evidenceView(evidence, path, q.unit)),
        may("approve") ? decisionForm(q, () => dismiss(view)) : h("p.muted.decision", {}, "To decide this, sign in with a token that has the approve scope."));
    } catch (error) {
      view.replaceChildren(header(title, q.run), h("p.fault", {}, `Its evidence could not be read: ${/** @type {Error} */ (error).message}`),
        h("div.decision.stack", {}, h("button", { onclick: load }, "Try again")));
    }
  }
  load();
  return view;
}

/** @param {Record<string, unknown>} payload @returns {HTMLElement} */
function payloadView(payload) {
  /** @param {unknown} value */
  const describe = (value) => (typeof value === "object" ? block(JSON.stringify(value, null, 2)) : String(value));
  return h("dl", {}, Object.entries(payload).map(([key, value]) => [h("dt", {}, words(key)), h("dd", {}, describe(value))]));
}

/** @param {Question} q @param {() => void} decided @returns {HTMLElement} */
function decisionForm(q, decided) {
  const answer = answerControl(q.schema);
  /** @param {object} verdict @param {string} done */
  async function decide(verdict, done) {
    await post(`${runPath(q.run)}/questions/${encodeURIComponent(q.id)}/decision`, verdict);
    toast(`${done} ${q.unit}.`);
    setTimeout(decided); // After any dialog has closed, which takes the focus back.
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
