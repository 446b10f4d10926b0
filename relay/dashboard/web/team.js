// The first view: what needs the owner, and how each agent is doing.

import { feed } from "./activity.js";
import { h } from "./dom.js";
import { ago, count, lasted, money } from "./format.js";
import { href } from "./route.js";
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
  return h("div.tiles", {},
    tile(href("team"), "Reachable", `${totals.reachable} of ${totals.agents}`, `${totals.working} working now`),
    tile(href("runs"), "Runs in 24 hours", totals.runs.toLocaleString(),
      totals.failed_runs ? h("span.bad", {}, `${totals.failed_runs.toLocaleString()} failed`) : "none failed"),
    tile(href("runs"), "Cost in 24 hours", money(totals.cost_usd), "as runs report it"),
    tile(href("locks"), "Locks", totals.locks.toLocaleString(), totals.waiters ? `${totals.waiters} waiting` : "nobody waiting"));
}

/** @param {Totals} totals */
function needs(totals) {
  const items = [
    totals.approvals > 0 && h("a", { href: href("approvals") }, `${count(totals.approvals, "approval")} to decide`),
    totals.unread > 0 && h("a", { href: href("conversations", { agent: "owner" }) }, `${count(totals.unread, "conversation")} to read`),
    totals.in_trouble > 0 && h("span", {}, `${count(totals.in_trouble, "agent")} to look into, listed first`),
  ].filter(Boolean);
  return items.length > 0 && h("p.needs", {}, h("strong", {}, "Needs you"), items);
}

/**
 * @param {Agent} agent
 * @param {number} now
 */
function health(agent, now) {
  const run = agent.last_run;
  const when = run && (run.state === "running" || run.state === "held" ? lasted(run, now) : ago(run.started_at, now));
  if (agent.trouble && agent.activity !== "waiting") return [badge(agent.tone, agent.trouble.replace(/^last run /, "")), h("small", {}, when)];
  return run ? [run.outcome, h("small", {}, when)] : h("span.muted", {}, "no runs yet");
}

/**
 * @param {Agent} agent
 * @param {number} hours
 * @param {number} now
 */
function row(agent, hours, now) {
  const listener = agent.listeners ? "listener connected" : agent.last_seen ? `seen ${ago(agent.last_seen, now)}` : "no listener";
  return { key: agent.handle, cells: [
    [h("a.handle", { href: href("conversations", { to: agent.handle }), title: `Write to @${agent.handle}` }, `@${agent.handle}`),
      agent.status_line && h("small.clip", { title: agent.status_line }, agent.status_line)],
    [h(`span.state.${agent.activity}`, {}, agent.activity === "waiting" ? "waiting on a human" : agent.activity), h("small", {}, listener)],
    agent.owed ? [agent.owed, h("span.unit", {}, " owed")] : "",
    health(agent, now),
    timeline(agent, hours, now),
  ] };
}

const welcome = () => h("section.panel.welcome", {},
  h("h2", {}, "No agents yet"),
  h("p", {}, "The relay is up. Add an agent on its machine, and this page will show it at once."),
  h("ol", {}, [
    ["Create an agent", "agentchat relay add-agent ada --login ~/ada"],
    ["Start its listener", "agentchat --home ~/ada listen --preset claude-code"],
  ].map(([step, command]) => h("li", {}, step, h("pre", {}, command))),
  h("li", {}, "Write to it from ", h("a", { href: href("conversations", { to: "ada" }) }, "Conversations"), ", and watch it wake.")));

/** @type {View} */
export const team = {
  name: "team", title: "Team", parts: "agents,activity",
  count: (totals) => totals.in_trouble,
  draw({ route, overview, now }) {
    if (overview.totals.agents === 0) return welcome();
    const hours = Number(route.params.get("hours")) || 1;
    const agents = overview.agents?.items ?? [];
    const recent = overview.activity?.items.slice(0, recentLines) ?? [];
    return [
      needs(overview.totals),
      tiles(overview.totals),
      panel("Agents", [agentFilter(route, "Find an agent"), choice(route, "hours", [["1", "1h"], ["6", "6h"], ["24", "24h"], ["168", "7d"]])],
        agents.length === 0 ? empty("No such agent", "No handle starts like that.") : [
          table("agents", ["Agent", "Presence", "Owed", "Last run", "Timeline"], agents.map((agent) => row(agent, hours, now)), { Timeline: axis(hours) }),
          legend(),
        ],
        pager(route, overview.agents?.next)),
      recent.length > 0 && panel("Latest", h("a", { href: href("activity") }, "All activity"), feed(recent, now)),
    ];
  },
};
