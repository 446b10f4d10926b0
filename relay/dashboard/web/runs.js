// Every wake and what came of it.

import { h } from "./dom.js";
import { clock, lasted, runCost, tokens } from "./format.js";
import { runHref, varied } from "./route.js";
import { runPage } from "./run.js";
import { agentFilter, badge, choice, empty, pager, panel, table } from "./widgets.js";

/** @type {View} */
export const runs = {
  name: "runs", title: "Runs", parts: "runs",
  listed: (overview) => overview.runs?.items,
  draw(scene) {
    const { route, overview, now } = scene;
    if (route.params.has("run")) return runPage(scene);
    const rows = (overview.runs?.items ?? []).map((run) => ({ key: `${run.agent} ${run.id}`, cells: [
      h("a", { href: runHref(run) }, clock(run.started_at, now)),
      h("a.handle", { href: varied(route, { agent: run.agent }) }, `@${run.agent}`),
      run.woken_by,
      h("a", { href: runHref(run), tabindex: -1 }, badge(run.tone, run.outcome)),
      lasted(run, now),
      tokens(run),
      runCost(run),
    ] }));
    const none = route.params.size > 0
      ? empty("No such runs", "None that is kept fits.")
      : empty("No runs yet", "A listener reports each run here: when, why, how it ended and what it cost.");
    return panel("Runs", [agentFilter(), choice(route, "trouble", [["", "All"], ["true", "Failed or held"]])], pager(route, overview.runs, "run"),
      rows.length > 0 ? table("runs", ["Started", "Agent", "Woken by", "Outcome", "Took", "Tokens", "Cost"], rows) : none);
  },
};
