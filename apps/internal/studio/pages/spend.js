// Charts of the spend, by day, model and key.

import { get, live } from "./api.js";
import { h, show } from "./dom.js";
import { dollars } from "./format.js";
import { empty, tabs } from "./parts.js";

/** @import { SpendLine, Visit } from "./types.js" */

/** How many models get a colour of their own. */
const COLOURS = 6;
/** A line for each day, key and model can be many, so they are fetched seldom. */
const STALE_MS = 5000;

/** @param {SpendLine[]} lines @returns {number} */
const sum = (lines) => lines.reduce((total, line) => total + line.spent_usd, 0);

/** @param {SpendLine[]} lines @param {(line: SpendLine) => string} name @returns {[string, number][]} The largest first. */
const totals = (lines, name) =>
  [...Map.groupBy(lines, name)].map(([key, group]) => /** @type {[string, number]} */ ([key, sum(group)])).sort((a, b) => b[1] - a[1]);

/** @param {Visit} visit */
export function spendPage({ root, query, signal }) {
  const period = query.get("days") ?? "30";
  let read = 0;
  live(signal, async () => {
    if (Date.now() - read < STALE_MS) return;
    /** @type {{days: string[], lines: SpendLine[]}} */
    const { days, lines } = await get("/spend", { days: period });
    read = Date.now();
    const spent = lines.filter((line) => line.spent_usd > 0);
    const held = lines.reduce((total, line) => total + line.held_usd, 0);
    const models = totals(spent, (line) => line.model);
    const colour = (/** @type {string} */ model) => `var(--series-${Math.min(models.findIndex(([name]) => name === model), COLOURS)})`;
    if (signal.aborted) return;
    show(root,
      h("div.head", {}, h("h1", {}, "Spend"), tabs("Period", [["7", "7 days"], ["30", "30 days"], ["90", "90 days"]], period, (value) => `#/spend?days=${value}`)),
      held > 1e-9 && h("p.notice", {}, `Up to ${dollars(held)} more is held, for calls in flight or of unknown cost.`),
      !spent.length ? empty("Nothing spent", "No priced call was made in this period.") : [
        h("section.card", {}, h("h2", {}, `${dollars(sum(spent))} in ${days.length} days`, h("span.muted", {}, "by day, in UTC")), dayChart(days, spent, colour)),
        h("div.figures", {}, ranking("By model", models, colour), ranking("By key", totals(spent, (line) => line.key || "Runs (no key)"), () => "var(--accent)")),
      ]);
  });
}

/** @param {number} usd @returns {number} The next amount that reads well on a scale, as does its half. */
function roundUp(usd) {
  const unit = 10 ** Math.floor(Math.log10(usd));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= usd) ?? 10);
}

/** @param {string[]} days @param {SpendLine[]} lines @param {(model: string) => string} colour @returns {HTMLElement} */
function dayChart(days, lines, colour) {
  const byDay = Map.groupBy(lines, (line) => line.day);
  const peak = roundUp(Math.max(...[...byDay.values()].map(sum)));
  const date = (/** @type {string} */ day) => new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
  return h("div.chart", {},
    h("div.scale", {}, [peak, peak / 2, 0].map((usd) => h("small", {}, dollars(usd)))),
    h("ol.days", {}, days.map((day) => {
      const today = byDay.get(day) ?? [];
      const label = `${date(day)}: ${dollars(sum(today))}`;
      return h("li", { "aria-label": label, "data-label": label, tabindex: today.length > 0 && 0 },
        totals(today, (line) => line.model).map(([model, usd]) => h("i", { "--share": `${(100 * usd) / peak}%`, "--colour": colour(model) })));
    })),
    h("div.dates", {}, [days[0], days[days.length >> 1], days[days.length - 1]].map((day) => h("small", {}, date(day)))));
}

/** @param {string} title @param {[string, number][]} rows @param {(name: string) => string} colour @returns {HTMLElement} */
const ranking = (title, rows, colour) =>
  h("section.card", {}, h("h2", {}, title),
    h("ul.ranking", {}, rows.map(([name, usd]) =>
      h("li", {}, h("span", {}, name), h("b", {}, dollars(usd)),
        h("span.meter", {}, h("i", { "--share": `${(100 * usd) / rows[0][1]}%`, "--colour": colour(name) }))))));
