// Signs in, and then shows the page that the address names.

import { Refusal, get, live, may, redeem, signIn, signOut } from "./api.js";
import { field, fixed, form, h } from "./dom.js";
import { inboxPage } from "./inbox.js";
import { empty } from "./parts.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { spendPage } from "./spend.js";
import { askForRun } from "./start.js";

const LINK = "#sign-in=";
const THEME = "llm-kit-theme";
/** A hidden tab still counts the questions, for its title. */
const HIDDEN_MS = 15_000;

let visit = new AbortController();
let shownPath = "";

function route() {
  const [path, params] = location.hash.slice(1).split(/\?(.*)/);
  const [, section, id] = path.split("/");
  const main = fixed("main");
  visit.abort();
  visit = new AbortController();
  fixed("#trouble").replaceChildren();

  // Within a page the nodes stay, so that a click on a filter neither flashes nor loses the focus.
  if (path !== shownPath || !main.firstChild) {
    main.replaceChildren(h("div.page"));
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownPath = path;
  const page = { root: fixed("main > div"), query: new URLSearchParams(params), signal: visit.signal };
  if (section === "inbox") inboxPage(page);
  else if (section === "spend") spendPage(page);
  else if (id) runPage(page, id);
  else runsPage(page);
  for (const link of document.querySelectorAll("#bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section ?? "runs"}` ? "page" : null;
  }
}

async function countQuestions() {
  /** @type {import("./types.js").Inbox} */
  const { questions, more } = await get("/questions", { limit: 1 });
  const waiting = questions.length + more;
  Object.assign(fixed("#waiting"), { textContent: waiting || "", hidden: !waiting });
  nameTab();
}

/** Names the tab after the page's heading, so that tabs and the history can be told apart. */
function nameTab() {
  const [waiting, heading] = [fixed("#waiting").textContent, document.querySelector("h1")?.firstChild?.textContent];
  const title = `${waiting ? `(${waiting}) ` : ""}${heading ? `${heading} · ` : ""}llm-kit Studio`;
  if (document.title !== title) document.title = title;
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = /** @type {Element} */ (event.target).closest("input, textarea, select, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") {
    const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".stop")]);
    const focused = stops.findIndex((stop) => stop.contains(document.activeElement));
    const at = focused >= 0 ? focused : stops.findIndex((stop) => stop.ariaCurrent);
    const next = stops[Math.max(at + (event.key === "j" ? 1 : -1), 0)];
    next?.focus();
    if (next?.closest(".units")) next.click(); // A unit opens beside its list, so it needs no Enter.
  }
  for (const target of document.querySelectorAll("[aria-keyshortcuts]:not([hidden])")) {
    if (target.ariaKeyShortcuts !== event.key) continue;
    event.preventDefault(); // Or the letter is typed into the dialog that it opens.
    /** @type {HTMLElement} */ (target).click();
  }
}

/** @param {import("./types.js").Caller} caller */
function enter(caller) {
  Object.assign(fixed("#sign-out"), { hidden: false, title: `Signed in as ${caller.name}`, onclick: signOut });
  if (!may("read")) {
    fixed("main").replaceChildren(empty("This token cannot read", "Studio needs a token with the read scope."));
    return;
  }
  fixed("#bar nav").hidden = fixed("footer").hidden = false;
  Object.assign(fixed("#new-run"), { hidden: !may("run"), onclick: askForRun });
  fixed("main").replaceChildren();
  addEventListener("hashchange", route);
  addEventListener("keydown", shortcut);
  new MutationObserver(nameTab).observe(fixed("main"), { childList: true, subtree: true });
  route();
  live(new AbortController().signal, countQuestions, HIDDEN_MS);
}

/** @param {string} why */
function askForToken(why) {
  /** @param {FormData} values */
  async function act(values) {
    const caller = await signIn(String(values.get("token")).trim());
    if (caller) enter(caller);
  }
  fixed("main").replaceChildren(form("form.card.sign-in", act,
    h("h1", {}, "Sign in"), why && h("p.warning", {}, why),
    h("p", {}, "Open the link that Studio printed when it started, or paste a token."),
    field("Token", h("input", { name: "token", type: "password", required: true, autocomplete: "off" }), "llm-kit token create NAME --scope read,approve"),
    h("div.actions", {}, h("button.primary", {}, "Sign in"))));
  fixed("main input").focus();
}

async function start() {
  let why = "";
  /** @type {string | undefined} */
  let secret;
  if (location.hash.startsWith(LINK)) {
    const code = location.hash.slice(LINK.length);
    history.replaceState(null, "", "#/runs");
    secret = await redeem(code).catch((/** @type {Error} */ error) => void (why = error.message));
  }
  const caller = await signIn(secret).catch((/** @type {Error} */ error) => {
    why ||= error instanceof Refusal && error.status === 401 ? "Your last sign-in has ended." : `Studio could not sign you in: ${error.message}`;
  });
  if (caller) enter(caller);
  else askForToken(why);
}

const theme = document.documentElement.dataset;
theme.theme = localStorage.getItem(THEME) ?? "";
fixed("#theme").onclick = () => {
  const dark = theme.theme ? theme.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem(THEME, (theme.theme = dark ? "light" : "dark"));
};
// A link that is pasted into an open tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.hash.startsWith(LINK) && location.reload());
start();
