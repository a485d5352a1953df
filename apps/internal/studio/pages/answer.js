// The fields with which a person answers, built from the question's JSON Schema.
// The server judges the answer, so these only have to make a good one easy.

import { field, h } from "./dom.js";
import { words } from "./format.js";

/** @import { Schema } from "./types.js" */

/**
 * View is null if there is nothing to fill in. Read gives undefined for a field left empty.
 * @typedef {{view: HTMLElement | null, read: () => unknown}} Control
 */

const ANSWER = "Your answer";

/** @param {Schema} schema @returns {Control} */
export const answerControl = (schema) => control(schema, ANSWER, true);

/** @param {Schema} schema @param {string} name @param {boolean} required @returns {Control} */
function control(schema, name, required) {
  if (typeof schema !== "object") schema = {};
  const label = (schema.title ?? words(name)) + (required ? "" : " (optional)");
  const only = "const" in schema ? [schema.const] : schema.type === "null" ? [null] : schema.enum;
  if (only?.length === 1 && required) return { view: null, read: () => only[0] };
  if ((schema.properties || (schema.type === "object" && name === ANSWER)) && !only) return group(schema, name, required);

  /** @param {HTMLElement} input @param {(text: string) => unknown} parse @returns {Control} */
  const typed = (input, parse) => ({
    view: field(label, input, schema.description),
    read() {
      const text = /** @type {HTMLInputElement} */ (input).value;
      return text === "" ? undefined : parse(text);
    },
  });
  // Nothing is chosen in advance: a yes must be the person's own.
  const choices = only ?? (schema.type === "boolean" && [true, false]);
  if (choices) {
    const options = choices.map((choice, i) => h("option", { value: i }, describe(choice)));
    return typed(h("select", { name, required }, h("option", { value: "" }, "Choose…"), options), (i) => choices[Number(i)]);
  }
  if (schema.type === "string") return typed(h("textarea", { name, required, rows: 2 }), String);
  if (schema.type === "number" || schema.type === "integer") {
    const step = schema.type === "integer" ? 1 : "any";
    return typed(h("input", { name, required, type: "number", step, min: schema.minimum, max: schema.maximum }), (text) => exact(text, label));
  }
  return typed(h("textarea", { name, required, rows: 3, placeholder: "JSON" }), (text) => exact(text, label));
}

/** @param {Schema} schema @param {string} name @param {boolean} required @returns {Control} */
function group({ properties = {}, required: needed = [] }, name, required) {
  const keys = [...new Set([...needed, ...Object.keys(properties)])];
  const members = keys.map((key) => ({ key, ...control(properties[key] ?? {}, key, required && needed.includes(key)) }));
  return {
    view: members.some((m) => m.view) ? h("fieldset.group", {}, h("legend", {}, words(name)), members.map((m) => m.view)) : null,
    read() {
      const given = members.map((m) => [m.key, m.read()]).filter(([, value]) => value !== undefined);
      return given.length || required ? Object.fromEntries(given) : undefined;
    },
  };
}

/** @param {unknown} choice @returns {string} */
function describe(choice) {
  if (typeof choice === "boolean") return choice ? "Yes" : "No";
  return typeof choice === "string" ? choice : JSON.stringify(choice);
}

/** Parses JSON, and refuses a number that would be sent rounded. @param {string} text @param {string} label @returns {unknown} */
function exact(text, label) {
  try {
    return JSON.parse(text, (_, value) => {
      if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Error("a browser cannot send so large a number exactly");
      return value;
    });
  } catch (error) {
    throw new Error(`${label}: ${/** @type {Error} */ (error).message}`);
  }
}
