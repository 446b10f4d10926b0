// Every wake and what came of it.

import { h } from "./dom.js";
import { clock, lasted, money } from "./format.js";
import { varied } from "./route.js";
import { agentFilter, badge, choice, empty, pager, panel, table } from "./widgets.js";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @type {View} */
export const runs = {
  name: "runs", title: "Runs", parts: "runs",
  draw({ route, overview, now }) {
    const rows = (overview.runs?.items ?? []).map((run) => ({ key: `${run.agent} ${run.id}`, cells: [
      clock(run.started_at, now),
      h("a.handle", { href: varied(route, { agent: run.agent }) }, `@${run.agent}`),
      run.woken_by,
      badge(run.tone, run.outcome),
      lasted(run, now),
      run.input_tokens || run.output_tokens ? `${compact.format(run.input_tokens ?? 0)} in, ${compact.format(run.output_tokens ?? 0)} out` : "",
      run.cost_usd === undefined ? "" : money(run.cost_usd),
    ] }));
    const none = route.params.size > 0
      ? empty("No such runs", "None that is kept fits. A filter needs the whole handle.")
      : empty("No runs yet", "A listener reports each run here: when, why, how it ended and what it cost. Its output stays on its own machine.");
    return panel("Runs", [agentFilter(route, "Only this agent"), choice(route, "trouble", [["", "All"], ["true", "Failed or held"]])],
      rows.length > 0 ? table("runs", ["Started", "Agent", "Woken by", "Outcome", "Took", "Tokens", "Cost"], rows) : none,
      pager(route, overview.runs?.next));
  },
};
