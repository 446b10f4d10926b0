// Runs and projects' events in one list.

import { h } from "./dom.js";
import { clock } from "./format.js";
import { href } from "./route.js";
import { agentFilter, empty, pager, panel } from "./widgets.js";

/**
 * @param {Happening[]} lines
 * @param {number} now
 */
export const feed = (lines, now) => h("ol.feed", {}, lines.map((line) => h(`li.${line.tone}`, { "data-key": line.id },
  h("time", { datetime: line.at }, clock(line.at, now)),
  h("p", {}, h("strong", {}, `@${line.actor}`), " ",
    line.kind.startsWith("run.") ? h("a", { href: href("runs", { run: line.id }) }, h("bdi", {}, line.text)) : h("bdi", {}, line.text)),
  h("span.muted", {}, line.project))));

/** @type {View} */
export const activity = {
  name: "activity", title: "Activity", parts: "activity",
  listed: (overview) => overview.activity?.items,
  draw({ route, overview, now }) {
    const lines = overview.activity?.items ?? [];
    return panel("Activity", agentFilter(), pager(route, overview.activity, "event"),
      lines.length > 0 ? feed(lines, now) : empty("Nothing to show", "Runs, locks, tickets and approvals appear here as they happen."));
  },
};
