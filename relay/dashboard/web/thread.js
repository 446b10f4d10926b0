// One conversation's messages. The feed gives the latest, and earlier ones are added above them on request.

import { composer } from "./composer.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { button } from "./forms.js";
import { call } from "./relay.js";
import { atEnd } from "./scroll.js";
import { badge, prose } from "./widgets.js";

/** @type {{id: string, messages: Message[], earlier: boolean}} */
let known = { id: "", messages: [], earlier: false };

/**
 * Adds the latest page to what is known, unless there is a gap between them.
 * @param {Thread} thread
 */
function gather({ id, messages, earlier }) {
  const first = messages[0]?.seq ?? 0;
  const joins = id === known.id && earlier && (known.messages.at(-1)?.seq ?? -1) >= first - 1;
  known = joins ? { ...known, messages: [...known.messages.filter(({ seq }) => seq < first), ...messages] } : { id, messages, earlier };
}

export async function loadEarlier() {
  const { id, messages: [{ seq }] } = known;
  /** @type {Overview} */
  const { thread } = await call("GET", `overview?${new URLSearchParams({ parts: "decisions", conversation: id, before_seq: String(seq) })}`);
  if (thread?.id === known.id && known.messages[0].seq === seq) known = { id, messages: [...thread.messages, ...known.messages], earlier: thread.earlier };
}

/** Takes the open conversation off the owner's tray, if its end is in sight. What fails is tried again at the next look. */
export function markRead() {
  const { conversation, unread } = /** @type {HTMLElement | null} */ (document.querySelector(".thread"))?.dataset ?? {};
  if (!conversation || !unread || document.hidden || !atEnd()) return;
  call("POST", `conversations/${encodeURIComponent(conversation)}/read`, { body: { through_message_id: unread } }).catch(() => {});
}

/**
 * @param {Message} message
 * @param {Scene} scene
 */
function bubble(message, { overview, now }) {
  const time = h("time", { datetime: message.at }, clock(message.at, now));
  if (message.notice) return h("li.notice", { "data-key": message.id }, h("bdi", {}, message.text), " · ", time);
  return h(message.sender === overview.you ? "li.message.own" : "li.message", { "data-key": message.id },
    h("p.meta", {}, h("span.handle", {}, `@${message.sender}`), time, ["high", "urgent"].includes(message.importance) && badge("warning", message.importance)),
    h("p.words", { dir: "auto" }, prose(message.text)));
}

/**
 * @param {Thread} thread
 * @param {Scene} scene
 * @param {Child} heading
 */
export function threadPane(thread, scene, heading) {
  gather(thread);
  return h("section.thread", { "data-conversation": thread.id, "data-unread": thread.unread > 0 && thread.messages.at(-1)?.id },
    heading,
    h("div.scroll", { "data-key": thread.id, tabindex: 0, role: "log", "aria-label": "Messages" },
      h("ol", {}, known.earlier && h("li.earlier", {}, button("Earlier messages", "earlier", {})), known.messages.map((message) => bubble(message, scene)))),
    !atEnd() && h("div.latest", {}, button(thread.unread > 0 ? `Latest · ${thread.unread} new` : "Latest", "latest", {})),
    composer(thread));
}
