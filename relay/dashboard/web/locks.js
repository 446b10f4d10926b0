// Who holds which paths, and who waits on whom.

import { h } from "./dom.js";
import { names, span } from "./format.js";
import { badge, empty, pager, panel, table } from "./widgets.js";

/** @type {Record<string, [Tone, string]>} */
const states = { held: ["good", "held"], waiting: ["warning", "waiting"], offered: ["busy", "its turn"], kept: ["", "kept for approval"] };

/**
 * @param {PathLock} lock
 * @param {number} now
 */
const row = (lock, now) => ({ key: lock.id, cells: [
  [lock.paths.map((path) => h("code.path", {}, path)), lock.more_paths ? h("small", {}, `and ${lock.more_paths} more`) : null, lock.reason && h("small", {}, lock.reason)],
  [h("span.handle", {}, `@${lock.agent}`), h("small", {}, lock.project)],
  badge(...states[lock.state] ?? ["", lock.state]),
  [lock.behind.length > 0 && h("div", {}, `behind ${names(lock.behind)}`), lock.waiters.length > 0 && h("div", {}, `${names(lock.waiters)} waiting`)],
  lock.expires_at ? `${span(Date.parse(lock.expires_at) - now)} left` : h("span.muted", {}, `for ${span(now - Date.parse(lock.created_at))}`),
] });

/** @type {View} */
export const locks = {
  name: "locks", title: "Locks", parts: "locks",
  draw({ route, overview, now }) {
    const rows = (overview.locks?.items ?? []).map((lock) => row(lock, now));
    return panel("Locks", null,
      rows.length > 0 ? table("locks", ["Paths", "Agent", "Status", "Queue", "Time"], rows)
        : empty("Nothing is locked", "Agents in a project lock paths before they edit them.", "agentchat lock src/api"),
      pager(route, overview.locks?.next));
  },
};
