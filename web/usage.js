// Tokens and cost, by day, model, purpose and thread.

import { get, route } from "./api.js";
import { select } from "./controls.js";
import { h } from "./dom.js";
import { count, money, size } from "./format.js";
import { live } from "./live.js";
import { lead, loaded, nothing, page, section } from "./page.js";
import { t, term } from "./words.js";

const MAX_THREADS = 20;

/** @param {Tally} tally */
const tokens = (tally) => tally.input_tokens + tally.output_tokens;

/** @param {Record<string, Tally>} [group] */
const largestFirst = (group = {}) => Object.entries(group).sort(([, a], [, b]) => tokens(b) - tokens(a));

/** @param {string} label @param {string} value @param {Child} [more] */
const figure = (label, value, more) => h("div.card.figure", {}, h("small", {}, label), h("strong", {}, value), more);

/** @param {string} title @param {[string, Tally][]} entries @param {(key: string) => Child} name */
function table(title, entries, name) {
  const max = entries.reduce((most, [, tally]) => Math.max(most, tokens(tally)), 1);
  const heads = [t("Calls"), t("Input"), t("Output"), t("Cost")].map((label) => h("th", { scope: "col" }, label));
  const rows = entries.map(([key, tally]) => {
    const share = h("progress", { value: tokens(tally), max, "aria-hidden": "true" });
    const numbers = [...[tally.calls, tally.input_tokens, tally.output_tokens].map(count), money(tally.costs)];
    const cells = numbers.map((number) => h("td", {}, number));
    return h("tr", {}, h("th", { scope: "row" }, h("span.clipped", {}, name(key)), share), cells);
  });
  const head = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, title), heads));
  return h("div.list", {}, h("table.tally", {}, head, h("tbody", {}, rows)));
}

/** @param {string} id */
function threadName(id) {
  const title = live.threads.find((thread) => thread.id === id)?.title;
  return title ? h("a", { href: route`#/threads/${id}` }, title) : id;
}

/** @param {UsageReport} report */
function tables(report) {
  const { calls, input_tokens, cached_tokens, output_tokens, costs, by } = report;
  if (!calls) return nothing(t("No model was called in this time."));
  const cached = h("small", {}, t("{}% cached", Math.floor((100 * cached_tokens) / (input_tokens || 1))));
  return [
    h(
      "div.figures",
      {},
      figure(t("Cost"), money(costs)),
      figure(t("Calls"), count(calls)),
      figure(t("Input tokens"), count(input_tokens), cached),
      figure(t("Output tokens"), count(output_tokens)),
    ),
    table(t("Day"), Object.entries(by.day ?? {}).reverse(), String),
    table(t("Model"), largestFirst(by.model), String),
    table(t("Purpose"), largestFirst(by.purpose), term),
    table(t("Thread"), largestFirst(by.session).slice(0, MAX_THREADS), threadName),
  ];
}

async function budget() {
  /** @type {Budget} */
  const spent = await get("/budget");
  /** @param {string} label @param {number} value @param {number | null} max @param {(n: number) => string} say */
  const gauge = (label, value, max, say) =>
    figure(
      label,
      max ? `${say(value)} / ${say(max)}` : say(value),
      !!max && h("progress", { value, max, "aria-label": label }),
    );
  const cost = gauge(t("Cost"), spent.cost, spent.max_cost, (amount) => amount.toFixed(2));
  const disk = spent.disk && gauge(t("Disk"), spent.disk.bytes, spent.disk.max_mib * 2 ** 20, size);
  return h("div.gauges", {}, cost, gauge(t("Tokens"), spent.tokens, spent.max_tokens, count), disk);
}

/** @type {Page} */
export function usage() {
  const spans = [["1", t("Today")], ...["7", "30", "365"].map((days) => [days, t("Last {} days", days)])];
  const days = select(spans, "30", () => report.reload());
  const report = loaded(async () => tables(await get("/usage", { days: days.value })));
  days.ariaLabel = t("Period");
  return page(
    t("Usage"),
    live.login.team && section(t("Today's budget"), loaded(budget)),
    lead(t("What the models have read, written and cost."), days),
    report,
  );
}
