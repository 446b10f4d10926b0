// The first view: what needs the owner, and how each agent is doing.

import { feed } from "./activity.js";
import { h } from "./dom.js";
import { ago, cost, count, lasted, span } from "./format.js";
import { button, justMoved } from "./forms.js";
import { needs } from "./needs.js";
import { href, runHref } from "./route.js";
import { firstSteps } from "./steps.js";
import { axis, legend, timeline } from "./timeline.js";
import { agentFilter, badge, choice, empty, pager, panel, table } from "./widgets.js";

const recentLines = 8;

/**
 * @param {string} view
 * @param {string} label
 * @param {string} figure
 * @param {Child} detail
 */
const tile = (view, label, figure, detail) => h("a.tile", { href: view }, h("span.label", {}, label), h("strong", {}, figure), h("span.detail", {}, detail));

/** @param {Totals} totals */
function tiles(totals) {
  const { today } = totals;
  return h("div.tiles", {},
    tile(href("team"), "Reachable", `${totals.reachable} of ${totals.agents}`, `${totals.working} working now`),
    tile(href("runs"), "Runs in 24 hours", totals.runs.toLocaleString(),
      totals.failed_runs ? h("span.bad", {}, `${totals.failed_runs.toLocaleString()} failed`) : "none failed"),
    tile(href("spend"), "Spent today", cost(today.usd > 0 ? { ...today, unknown: 0 } : today),
      today.unknown > 0 ? `${count(today.unknown, "run")} of unknown cost` : `in ${count(today.runs, "run")}`),
    tile(href("locks"), "Locks", totals.locks.toLocaleString(), totals.waiters ? `${totals.waiters} waiting` : "nobody waiting"));
}

/**
 * @param {Agent} agent
 * @param {number} now
 */
function health({ last_run: run, troubles = [] }, now) {
  /** @param {Trouble} trouble */
  const flag = ({ text, tone, until }) => badge(tone, text.replace(/^last run /, "") + (until ? `, ${span(Date.parse(until) - now).replace(/ \d+s$/, "")} to go` : ""));
  const last = run && h("a", { href: runHref(run) }, run.state === "running" ? `running for ${lasted(run, now)}` : `${run.state.replace("_", " ")} ${ago(run.started_at, now)}`);
  return [h("div.meta", {}, troubles.map(flag)), h(troubles.length > 0 ? "small" : "span", {}, last ?? h("span.muted", {}, "no runs yet"))];
}

/**
 * @param {Agent} agent
 * @param {boolean} moved
 */
const steering = ({ handle: agent, paused, last_run: run }, moved) => h(moved ? "div.line.moved" : "div.line", {},
  paused ? button("Resume", "resume", { agent }) : button("Pause", "pause", { agent }),
  run?.state === "running" ? button("Cancel run", "cancelRun", { agent, run: run.id }) : !paused && button("Wake", "wake", { agent }));

/**
 * @param {Agent} agent
 * @param {number} now
 */
function listener(agent, now) {
  if (agent.listeners > 0) return "listener connected";
  if (agent.activity === "reconnecting") return "after a restart";
  return agent.last_seen ? `seen ${ago(agent.last_seen, now)}` : "no listener";
}

/**
 * @param {Agent} agent
 * @param {number} hours
 * @param {number} now
 * @param {boolean} moved
 */
const row = (agent, hours, now, moved) => ({ key: agent.handle, cells: [
  [h("a.handle", { href: href("conversations", { to: agent.handle }), title: `Write to @${agent.handle}` }, `@${agent.handle}`),
    agent.status_line && h("small.clip", { title: agent.status_line }, agent.status_line)],
  [h(`span.state.${agent.activity}`, {}, agent.activity), h("small", {}, listener(agent, now))],
  agent.owed ? [agent.owed, h("span.unit", {}, " owed")] : "",
  health(agent, now),
  timeline(agent, hours, now),
  steering(agent, moved),
] });

/** @type {View} */
export const team = {
  name: "team", title: "Team", parts: "agents,activity,needs",
  count: (totals) => totals.in_trouble,
  listed: (overview) => overview.agents?.items,
  draw(scene) {
    const { route, overview, now } = scene;
    if (overview.totals.agents === 0) return firstSteps(scene);
    const hours = Number(route.params.get("hours")) || 1;
    const agents = overview.agents?.items ?? [];
    const moved = justMoved("agents", agents.map((agent) => agent.handle));
    const rows = agents.map((agent) => row(agent, hours, now, moved));
    const recent = overview.activity?.items.slice(0, recentLines) ?? [];
    return [
      needs(scene),
      firstSteps(scene),
      tiles(overview.totals),
      panel("Agents", [agentFilter(), choice(route, "hours", [["1", "1h"], ["6", "6h"], ["24", "24h"], ["168", "7d"]])],
        pager(route, overview.agents, "agent"),
        rows.length === 0 ? empty("No such agent", "No handle has that in it.")
          : [table("agents", ["Agent", "Presence", "Owed", "Last run", "Timeline", "Actions"], rows, { Timeline: axis(hours) }), legend()]),
      recent.length > 0 && panel("Latest", h("a", { href: href("activity") }, "All activity"), feed(recent, now)),
    ];
  },
};
