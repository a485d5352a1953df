// The dialog that starts a run.

import { get, post, runPath } from "./api.js";
import { ask, field, h } from "./dom.js";

/** How many files get a button. The field completes the others. */
const OFFERED = 8;

/** @returns {Promise<void>} */
export async function askForRun() {
  /** @type {{files: {path: string, kind: string}[]}} */
  const { files } = await get("/files").catch(() => ({ files: [] })); // A path can still be typed.
  if (document.querySelector("dialog")) return; // The key was pressed twice.
  const [kind, file, goal] = /** @type {HTMLInputElement[]} */ ([
    h("select", { name: "kind" }, [["jobs", "Jobs"], ["pipeline", "Pipeline"], ["council", "Council"]].map(([value, text]) => h("option", { value }, text))),
    h("input", { name: "file", list: "files", required: true, autocomplete: "off", spellcheck: "false", placeholder: files[0]?.path ?? "jobs.yaml" }),
    h("textarea", { name: "goal", rows: 3, required: true }),
  ]);
  const goalField = field("Goal", goal);
  const showGoal = () => (goalField.hidden = goal.disabled = kind.value !== "council");
  kind.onchange = showGoal;
  const guessKind = () => {
    kind.value = files.find((f) => f.path === file.value)?.kind ?? kind.value;
    showGoal();
  };
  file.oninput = guessKind;
  /** @param {string} path */
  function pick(path) {
    file.value = path;
    guessKind();
    (goal.disabled ? file : goal).focus();
  }
  showGoal();

  /** @param {FormData} values */
  async function act(values) {
    /** @type {{run: string}} */
    const { run } = await post("/runs", Object.fromEntries(values));
    location.hash = runPath(run);
  }
  ask({ title: "New run", action: "Start", act },
    field("File", file, "Its path from the project's directory."),
    h("div.offers", {}, files.slice(0, OFFERED).map((f) => h("button", { type: "button", onclick: () => pick(f.path) }, f.path))),
    h("datalist", { id: "files" }, files.map((f) => h("option", { value: f.path }, f.kind))),
    field("Kind", kind), goalField,
    field("Cap in dollars", h("input", { name: "budget", inputmode: "decimal", placeholder: "The file's, or else 5" })));
}
