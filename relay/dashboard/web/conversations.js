// Every conversation, with the one that is open beside the list.

import { newComposer } from "./composer.js";
import { h } from "./dom.js";
import { ago, count } from "./format.js";
import { href } from "./route.js";
import { threadPane } from "./thread.js";
import { agentFilter, empty, pager } from "./widgets.js";

/**
 * The address of the same page of the list, with something else open.
 * @param {Route} route
 * @param {{conversation?: string, new?: number}} [open]
 */
const beside = ({ params }, open) =>
  href("conversations", { ...Object.fromEntries(params), conversation: undefined, to: undefined, new: undefined, ...open });

/**
 * @param {Conversation} conversation
 * @param {Scene} scene
 */
const entry = ({ id, title, last, unread }, { route, now }) => h("li", { "data-key": id },
  h("a", { href: beside(route, { conversation: id }), "aria-current": id === route.params.get("conversation") && "true" },
    h("span.line", {}, h("bdi.clip.handle", {}, title), unread > 0 && h("span.count", { "aria-label": `${unread} unread` }, unread), last && h("time", {}, ago(last.at, now))),
    h("small.clip", {}, last ? [!last.notice && `@${last.sender}: `, h("bdi", {}, last.text)] : "No messages yet")));

/**
 * @param {Route} route
 * @param {string} title
 * @param {string[]} [members]
 */
const heading = (route, title, members) => h("header", {},
  h("a.back", { href: beside(route), "aria-label": "All conversations" }, "←"), h("h2.clip", {}, title),
  members && h("details.members", { "data-key": title }, h("summary", {}, count(members.length, "member")),
    h("ul", {}, members.map((handle) => h("li", {}, h("a", { href: href("team", { agent: handle }) }, `@${handle}`))))));

/** @param {Route} route */
function fresh(route) {
  const to = route.params.get("to") ?? "";
  return h("section.thread", {}, heading(route, "New message"),
    empty(to ? `Write to @${to}` : "Write to an agent", "It is woken at once if its listener is connected, and otherwise as soon as it is."),
    newComposer(to));
}

/** @type {View} */
export const conversations = {
  name: "conversations", title: "Conversations", parts: "conversations",
  count: (totals) => totals.unread,
  listed: (overview) => overview.conversations?.items,
  draw(scene) {
    const { route, overview: { conversations: part, thread } } = scene;
    const list = part?.items ?? [];
    const chosen = thread || route.params.has("to") || route.params.has("new");
    return h(chosen ? "div.panel.mail.chosen" : "div.panel.mail", { "data-key": "mail" },
      h("section.list", { "aria-label": "Conversations" },
        h("header", {}, agentFilter(), h("a.button", { href: beside(route, { new: 1 }) }, "New")),
        pager(route, part, "conversation"),
        h("div.entries", {}, list.length > 0 ? h("ul", {}, list.map((conversation) => entry(conversation, scene))) : h("p.none", {}, "No conversations"))),
      thread ? threadPane(thread, scene, heading(route, thread.title, thread.handles)) : fresh(route));
  },
};
