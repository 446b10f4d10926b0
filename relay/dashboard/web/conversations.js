// Every conversation, and the box in which the owner writes.

import { h } from "./dom.js";
import { ago, clock, count } from "./format.js";
import { href, varied } from "./route.js";
import { agentFilter, badge, empty, pager } from "./widgets.js";

/**
 * Unsent text by conversation, which outlives a look at another view.
 * @type {Map<string, string>}
 */
export const drafts = new Map();

/** @param {Route} route */
const listOf = (route) => ({ agent: route.params.get("agent") ?? "", page: route.params.get("page") ?? "" });

/**
 * @param {Conversation} conversation
 * @param {Scene} scene
 */
const entry = ({ id, title, last, unread }, { route, now }) => h("li", { "data-key": id },
  h("a", { href: href("conversations", { ...listOf(route), conversation: id }), "aria-current": id === route.params.get("conversation") && "true" },
    h("span.line", {}, h("bdi.clip.handle", {}, title), unread > 0 && h("span.count", { "aria-label": `${unread} unread` }, unread), last && h("time", {}, ago(last.at, now))),
    h("small.clip", {}, last ? [!last.notice && `@${last.sender}: `, h("bdi", {}, last.text)] : "No messages yet")));

/**
 * @param {Message} message
 * @param {Scene} scene
 */
function bubble(message, { overview, now }) {
  const time = h("time", { datetime: message.at }, clock(message.at, now));
  if (message.notice) return h("li.notice", { "data-key": message.id }, h("bdi", {}, message.text), " · ", time);
  return h(message.sender === overview.you ? "li.message.own" : "li.message", { "data-key": message.id },
    h("p.meta", {}, h("span.handle", {}, `@${message.sender}`), time, ["high", "urgent"].includes(message.importance) && badge("warning", message.importance)),
    h("p.words", { dir: "auto" }, message.text));
}

/**
 * @param {string} key
 * @param {Child} recipient a control named "to" or "conversation_id"
 * @param {string} hint
 */
const composer = (key, recipient, hint) => h("form.composer", { "data-key": key, "data-action": "send" },
  h("textarea", { name: "text", rows: 2, required: true, placeholder: "Write as @owner", "aria-label": "Message" }, drafts.get(key)),
  h("div.line", {}, recipient, h("small", {}, hint), h("button.button.primary", {}, "Send")));

/** @param {Thread} thread */
function replyBox(thread) {
  const [first] = thread.write_to;
  if (!first) return null;
  if (!thread.between) {
    return composer(thread.id, h("input", { type: "hidden", name: "conversation_id", value: first }),
      thread.mentions_only ? "Only a mention wakes a member here: @handle, or @all." : "Ctrl+Enter sends.");
  }
  if (thread.between.includes("owner")) return composer(thread.id, h("input", { type: "hidden", name: "to", value: first }), "Ctrl+Enter sends.");
  return composer(thread.id, h("select", { name: "to", "aria-label": "To" }, thread.write_to.map((handle) => h("option", { value: handle }, `To @${handle}`))),
    "It goes to your own conversation with that agent.");
}

/**
 * @param {Route} route
 * @param {string} title
 * @param {Child} tools
 */
const heading = (route, title, tools) =>
  h("header", {}, h("a.back", { href: href("conversations", listOf(route)), "aria-label": "All conversations" }, "←"), h("h2.clip", {}, title), h("div.tools", {}, tools));

/**
 * @param {Thread} thread
 * @param {Scene} scene
 */
function opened(thread, scene) {
  const { route } = scene;
  /** @param {number} [before] */
  const at = (before) => varied(route, { ...listOf(route), before_seq: before });
  const latest = !route.params.has("before_seq");
  return h("section.thread", { "data-key": thread.id, "data-conversation": thread.id, "data-unread": latest && thread.unread > 0 && thread.messages.at(-1)?.id },
    heading(route, thread.title, [
      !thread.between && h("span.muted", {}, count(thread.members, "member")),
      !latest && h("a.button", { href: at() }, "Latest"),
    ]),
    h("div.scroll", { tabindex: 0, role: "log", "aria-label": "Messages" },
      h("ol", {}, thread.earlier && h("li.notice", {}, h("a", { href: at(thread.messages[0].seq) }, "Earlier messages")), thread.messages.map((message) => bubble(message, scene)))),
    replyBox(thread));
}

/** @param {Route} route */
function fresh(route) {
  const to = route.params.get("to") ?? "";
  return h("section.thread", { "data-key": `to ${to}` }, heading(route, "New message", null),
    empty(to ? `Write to @${to}` : "Write to an agent", "It is woken at once if its listener is connected, and otherwise as soon as it is."),
    composer(`to ${to}`, h("input", { name: "to", value: to && `@${to}`, required: true, placeholder: "To @handle", "aria-label": "To", autocomplete: "off", autocapitalize: "none" }), ""));
}

/** @type {View} */
export const conversations = {
  name: "conversations", title: "Conversations", parts: "conversations",
  count: (totals) => totals.unread,
  draw(scene) {
    const { route, overview } = scene;
    const list = overview.conversations?.items ?? [];
    const chosen = overview.thread || route.params.has("to") || route.params.has("new");
    return h(chosen ? "div.panel.mail.chosen" : "div.panel.mail", {},
      h("section.list", { "aria-label": "Conversations" },
        h("header", {}, agentFilter(route, "Only this agent"), h("a.button", { href: href("conversations", { ...listOf(route), new: 1 }) }, "New")),
        h("div.entries", {},
          list.length > 0 ? h("ul", {}, list.map((conversation) => entry(conversation, scene))) : h("p.none", {}, "No conversations"),
          pager(route, overview.conversations?.next))),
      overview.thread ? opened(overview.thread, scene) : fresh(route));
  },
};
