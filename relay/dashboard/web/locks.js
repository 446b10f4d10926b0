// Who holds which paths, and who waits on whom.

import { h } from "./dom.js";
import { names, span } from "./format.js";
import { behind, field, form } from "./forms.js";
import { agentFilter, badge, empty, pager, panel, table } from "./widgets.js";

/** @type {Record<string, [Tone, string]>} */
const states = { held: ["good", "held"], waiting: ["warning", "waiting"], offered: ["busy", "its turn"], kept: ["", "kept for approval"] };

/**
 * Two locks on one path do not meet if they are in different checkouts.
 * @param {PathLock} lock
 */
function place({ project, checkout }) {
  const [clone, worktree] = checkout?.split("/") ?? [];
  return [project, h("small", { title: checkout }, !clone ? "every checkout" : worktree ? `worktree ${worktree}` : `checkout ${clone}`)];
}

/**
 * @param {PathLock} lock
 * @param {number} now
 */
function time(lock, now) {
  const since = lock.held_at ? `held for ${span(now - Date.parse(lock.held_at))}` : `waited ${span(now - Date.parse(lock.created_at))}`;
  return [since, h("small", {}, lock.renewed ? "while its holder runs" : lock.expires_at && `${span(Date.parse(lock.expires_at) - now)} left`)];
}

/** @param {PathLock} lock */
function release({ id, project, agent }) {
  const draft = `lock ${id}`;
  return behind("Release…", draft, form(draft, "confirm", "release", { project, agent, lock: id },
    field(draft, "input", "note", { placeholder: `Tell @${agent} why`, "aria-label": "Note" }), h("button.button.danger", {}, "Release")));
}

/**
 * @param {PathLock} lock
 * @param {number} now
 */
const row = (lock, now) => ({ key: lock.id, cells: [
  [lock.paths.map((path) => h("code.path", {}, path)), lock.more_paths ? h("small", {}, `and ${lock.more_paths} more`) : null, lock.reason && h("small", {}, lock.reason)],
  h("span.handle", {}, `@${lock.agent}`),
  place(lock),
  [badge(...states[lock.state] ?? ["", lock.state]),
    lock.behind.length > 0 && h("small", {}, `behind ${names(lock.behind)}`), lock.waiters.length > 0 && h("small", {}, `${names(lock.waiters)} waiting`)],
  time(lock, now),
  release(lock),
] });

/** @type {View} */
export const locks = {
  name: "locks", title: "Locks", parts: "locks",
  listed: (overview) => overview.locks?.items,
  draw({ route, overview, now }) {
    const rows = (overview.locks?.items ?? []).map((lock) => row(lock, now));
    const none = route.params.has("agent") ? empty("None of these agents'", "Clear the filter to see every lock.")
      : empty("Nothing is locked", "Agents in a project lock paths before they edit them.", "agentchat lock src/api");
    return panel("Locks", agentFilter(), pager(route, overview.locks, "lock"),
      rows.length > 0 ? table("locks", ["Paths", "Agent", "Where", "Status", "Time", "Actions"], rows) : none);
  },
};
