// An agent's wakes and runs, drawn against time.

import { h, svg } from "./dom.js";
import { clock, count, lasted, span } from "./format.js";
import { href } from "./route.js";

const hour = 3_600_000;

/** @param {Run} run */
const standsOut = (run) => run.tone === "bad" || run.tone === "warning";

/**
 * Failures are tall and holds are tall and hollow, so that neither depends on colour.
 * @param {Run} run
 * @param {(time: number) => number} percent
 * @param {number} now
 */
function mark(run, percent, now) {
  const start = Date.parse(run.started_at);
  const [left, right] = [percent(start), percent(run.state === "running" ? now : start + run.duration_ms)];
  const height = standsOut(run) ? 20 : run.state === "nothing_owed" ? 2 : 8;
  return svg(`rect.${run.tone}`, { "data-key": run.id, x: `${left}%`, width: `${Math.max(right - left, 0.05).toFixed(2)}%`, y: 14 - height / 2, height, rx: 1 },
    svg("title", {}, [`${clock(start, now)}, woken by ${run.woken_by}`, run.outcome, lasted(run, now)].filter(Boolean).join(" · ")));
}

/**
 * @param {Agent} agent
 * @param {number} hours
 * @param {number} now
 */
export function timeline(agent, hours, now) {
  /** @param {number} time */
  const percent = (time) => Number((100 * Math.min(Math.max(1 - (now - time) / (hours * hour), 0), 1)).toFixed(2));
  const failed = agent.timeline.filter((run) => run.tone === "bad");
  const oldest = agent.timeline.at(-1);
  return h("a.track", { href: href("runs", { agent: agent.handle }), "aria-label": `@${agent.handle}: ${count(agent.timeline.length, "wake")}, ${failed.length} failed` },
    svg("svg", { height: 28, "aria-hidden": "true" },
      [0, 50, 100].map((x) => svg("line", { x1: `${x}%`, x2: `${x}%`, y1: 0, y2: 28 })),
      svg("line", { x1: 0, x2: "100%", y1: 14, y2: 14 }),
      agent.timeline_cut && oldest && svg("rect.cut", { width: `${percent(Date.parse(oldest.started_at))}%`, height: 28 },
        svg("title", {}, "Earlier runs are too many to draw; open the list")),
      agent.timeline.toSorted((a, b) => Number(standsOut(a)) - Number(standsOut(b))).map((run) => mark(run, percent, now))));
}

/** @param {number} hours */
export const axis = (hours) => h("span.axis", {}, [`${span(hours * hour)} ago`, span(hours * hour / 2), "now"].map((label) => h("span", {}, label)));

export const legend = () => h("p.legend", {},
  [["good", "ok"], ["busy", "running"], ["bad", "failed"], ["warning", "held by a cap or a fault"], ["", "stopped"], ["dot", "nothing owed"]]
    .map(([tone, label]) => h("span", {}, h(`i.${tone}`), label)));
