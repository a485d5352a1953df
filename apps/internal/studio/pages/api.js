import { fixed, show } from "./dom.js";

const SECRET = "llm-kit-secret";
const REFRESH_MS = 1000;
/** A read that takes longer counts as failed, so that a stuck page does not pass for a live one. */
const PATIENCE_MS = 15_000;

/** @type {import("./types.js").Caller | null} */
let caller = null;

/** @param {string} scope @returns {boolean} */
export const may = (scope) => caller?.scopes.includes(scope) ?? false;

/** A refusal by the server. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} url @param {RequestInit} [init] @param {string | null} [secret] @returns {Promise<Response>} */
async function send(url, init = {}, secret = localStorage.getItem(SECRET)) {
  const response = await fetch(url, { ...init, headers: { Authorization: `Bearer ${secret ?? ""}`, "Content-Type": "application/json" } });
  if (response.ok) return response;
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Refusal(response.status, await response.text());
  /** @type {{detail: string, errors?: {location: string, message: string}[]}} */
  const { detail, errors } = await response.json();
  throw new Refusal(response.status, errors?.map((e) => `${e.location}: ${e.message}`).join("\n") ?? detail);
}

/** @typedef {Record<string, string | number | null | undefined>} Params */

/** @param {Params} params @returns {string} A query string of those that are set. */
export function search(params) {
  const set = Object.entries(params).filter(([, value]) => value).map(([key, value]) => [key, String(value)]);
  return set.length ? `?${new URLSearchParams(set)}` : "";
}

/** @param {string} id @returns {string} A run's path, in the API and in the page's address. */
export const runPath = (id) => `/runs/${encodeURIComponent(id)}`;

/** @param {string} path @param {Params} [params] @returns {Promise<any>} */
export const get = async (path, params = {}) => (await send(`api/v1${path}${search(params)}`, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = async (path, body) => (await send(`api/v1${path}`, { method: "POST", body: JSON.stringify(body) })).json();

/** Saves a reply as a file. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(`api/v1${path}`)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Trades a link's code for a session. @param {string} code @returns {Promise<string>} */
export const redeem = async (code) => (await send("sign-in", { method: "POST" }, code)).json();

/**
 * Signs in with a secret, or else with the one from last time.
 * @param {string | null} [secret]
 * @returns {Promise<import("./types.js").Caller | null>} Null if there is none.
 */
export async function signIn(secret = localStorage.getItem(SECRET)) {
  if (!secret) return null;
  caller = await (await send("api/v1/caller", {}, secret)).json();
  localStorage.setItem(SECRET, secret);
  return caller;
}

export async function signOut() {
  await send("sign-out", { method: "POST" }).catch(() => {}); // A server that is gone has no sessions.
  localStorage.removeItem(SECRET);
  location.reload();
}

const changes = new EventTarget();

/** Has every live view refresh now. */
export const changed = () => changes.dispatchEvent(new Event("change"));

/**
 * Calls refresh now and every second, while the tab is in view, until signal aborts.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} refresh
 * @param {number} [hiddenMs] How often to call it while the tab is hidden. Never, by default.
 */
export async function live(signal, refresh, hiddenMs) {
  let failed = false;
  /** @param {string} text */
  const report = (text) => show(fixed("#trouble"), text);
  while (!signal.aborted) {
    const turn = new AbortController();
    const woken = new Promise((wake) => {
      changes.addEventListener("change", wake, { signal: turn.signal });
      document.addEventListener("visibilitychange", wake, { signal: turn.signal });
    });
    try {
      await refresh();
      if (failed) report("");
      failed = false;
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) return signOut();
      failed = true;
      if (!signal.aborted) report(error instanceof Refusal ? error.message : "Studio or its store does not answer, so this page may be out of date. It keeps trying.");
    }
    const pause = document.hidden ? hiddenMs : REFRESH_MS;
    await Promise.race([woken, new Promise((wake) => pause && setTimeout(wake, pause))]);
    turn.abort();
  }
}
