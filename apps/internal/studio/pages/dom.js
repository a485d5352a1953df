// Every node is built here, and a string only ever becomes a text node, with nothing hidden in it.

import { visible } from "./format.js";

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */

const HANDLERS = /** @type {const} */ (["onclick", "onsubmit", "onchange"]);

/**
 * Builds an element. A child that is false, null, undefined or empty is left out.
 * @param {string} name A tag, with any classes after dots.
 * @param {Record<string, any>} attributes Those that start with -- are style variables.
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) Object.assign(element, { [key]: value });
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  for (const child of children.flat(2)) {
    if (child || child === 0) element.append(child instanceof Node ? child : visible(String(child)));
  }
  return element;
}

/**
 * Makes these the children of parent. It changes only what differs, so that focus,
 * selection, scrolling and open sections outlast a refresh.
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  reconcile(parent, [...h("div", {}, ...children).childNodes]);
}

/** @param {Node} node @returns {string} */
const identity = (node) => node.nodeName + (node instanceof HTMLElement ? (node.dataset.key ?? node.className) : "");

/** @param {Element} parent @param {ChildNode[]} wanted */
function reconcile(parent, wanted) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const kept = wanted.map((node) => spare.get(identity(node))?.shift());
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, i) => {
    const old = kept[i];
    if (old) update(old, node);
    if (!old || parent.childNodes[i] !== old) parent.insertBefore(old ?? node, parent.childNodes[i] ?? null);
  });
}

/** @param {ChildNode} old @param {ChildNode} fresh */
function update(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText; // The content policy refuses the attribute.
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Object.assign(old, { [name]: fresh[name] });
  reconcile(old, [...fresh.childNodes]);
}

/** @param {string} selector @returns {HTMLElement} An element of index.html. */
export const fixed = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let toastTimer = 0;

/** Says in passing that something was done. @param {string} text */
export function toast(text) {
  show(fixed("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fixed("#toast").replaceChildren(), 4000);
}

/**
 * Builds a form that is disabled while it acts, and shows why if it fails.
 * @param {string} name
 * @param {(values: FormData, button: HTMLElement | null) => Promise<void>} act
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function form(name, act, ...children) {
  const fault = h("p.fault", { role: "alert" });
  const fields = h("fieldset", {}, ...children);
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const values = new FormData(/** @type {HTMLFormElement} */ (event.target));
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    fault.replaceChildren();
    fields.toggleAttribute("disabled", true);
    await act(values, event.submitter).catch((/** @type {Error} */ error) => show(fault, error.message));
    fields.toggleAttribute("disabled", false);
    if (fault.textContent) focused.focus();
  }
  /** Enter alone makes a new line in a text area. @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !(event.target instanceof HTMLTextAreaElement)) return;
    event.target.form?.requestSubmit();
  }
  return h(name, { onsubmit, onkeydown }, fields, fault);
}

/** @param {string} name @param {string} title @param {(close: () => void) => Child} content */
function modal(name, title, content) {
  const dialog = /** @type {HTMLDialogElement} */ (h(name, { "aria-label": title, onclose: () => dialog.remove() }, content(() => dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Asks in a dialog, which closes once act succeeds.
 * @param {{title: string, action: string, danger?: boolean, act: (values: FormData) => Promise<void>}} question
 * @param {...Child} children
 */
export const ask = ({ title, action, danger, act }, ...children) =>
  modal("dialog", title, (close) =>
    form("form", (values) => act(values).then(close),
      h("h2", {}, title), ...children,
      h("div.actions", {}, h("button", { type: "button", onclick: close }, "Back"), h(danger ? "button.danger" : "button.primary", {}, action))));

/** Shows something large over the page. @param {string} title @param {HTMLElement} content */
export const present = (title, content) =>
  modal("dialog.wide", title, (close) => h("div.stack", {}, h("div.head", {}, h("h2", {}, title), h("button", { onclick: close }, "Close")), content));

/** @param {string} label @param {HTMLElement} control @param {string} [hint] @returns {HTMLElement} */
export const field = (label, control, hint) => h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));
