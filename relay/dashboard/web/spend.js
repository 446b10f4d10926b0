// What the runs have cost, by day, by agent and by ticket.

import { h, svg } from "./dom.js";
import { compact, cost, count, tokens } from "./format.js";
import { ticketHref, varied } from "./route.js";
import { agentFilter, choice, empty, facts, panel, table } from "./widgets.js";

/**
 * @param {string} title of the first column
 * @param {Spend[]} lines
 * @param {(line: Spend, index: number) => Child} name
 */
function split(title, lines, name) {
  const dearest = Math.max(...lines.map((line) => line.usd)) || 1;
  /** @type {(n: number, unit: string) => Child} */
  const figure = (n, unit) => n > 0 && [compact(n), h("span.unit", {}, ` ${unit}`)];
  return panel(`By ${title.toLowerCase()}`, null, table("spend", [title, "Share", "Runs", "In", "Cached", "Out", "Cost"], lines.map((line, i) => ({
    key: [line.project, line.ticket, line.name].join(), cells: [
      name(line, i),
      svg("svg", { height: 10, "aria-hidden": "true" }, svg("rect", { width: `${(100 * line.usd / dearest).toFixed(1)}%`, height: 10, rx: 2 })),
      [line.runs.toLocaleString(), h("span.unit", {}, line.runs === 1 ? " run" : " runs")],
      figure(line.input_tokens, "in"), figure(line.cached_tokens, "cached"), figure(line.output_tokens, "out"),
      cost(line),
    ],
  })), { Share: "" }));
}

/** @param {Spend} line */
const ticketName = ({ project, ticket, name }) => project && ticket
  ? h("a.clip", { href: ticketHref(project, ticket) }, `${project} #${ticket} `, h("bdi", {}, name)) : h("span.muted", {}, "All other runs");

/** @type {View} */
export const spend = {
  name: "spend", title: "Spend", parts: "spend",
  draw({ route, overview: { spend: report } }) {
    if (!report) return null;
    const { total, days } = report;
    return [
      panel("Spend", [agentFilter(), choice(route, "days", [["1", "Today"], ["7", "7d"], ["30", "30d"], ["90", "90d"]], "7")],
        total.runs === 0 ? empty("No runs in this time", "Each run's cost is added up here, as its coding agent reports it.") : facts([
          ["Today", `${cost(days[0])}, in ${count(days[0].runs, "run")}`],
          [count(days.length, "day"), days.length > 1 && `${cost(total)}, in ${count(total.runs, "run")}`],
          ["Tokens", tokens(total)],
          ["Unknown", total.unknown > 0 && `${count(total.unknown, "run")} named no cost, as a command or Codex does. The sums leave that out.`],
          ["Time zone", report.zone],
        ])),
      total.runs > 0 && [
        split("Day", days.filter((day, i) => i === 0 || day.runs > 0), (day, i) => i === 0 ? "Today" : day.name),
        split("Agent", report.agents, ({ name }) => name ? h("a.handle", { href: varied(route, { agent: name }) }, `@${name}`) : h("span.muted", {}, "All other agents")),
        split("Ticket", report.tickets, ticketName),
      ],
    ];
  },
};
