// What the owner can do. Each is named by a data-action, and returns what to tell the owner, if anything.

import { drafts } from "./conversations.js";
import { call } from "./relay.js";
import { currentRoute, href } from "./route.js";

/**
 * A message keeps its id until it is known to be stored, so that sending it again after a lost answer stores it once.
 * @type {{content: string, id: string} | undefined}
 */
let unsent;

/** Takes the open conversation off the owner's tray, as far as it is shown. */
export async function markRead() {
  const { conversation, unread } = /** @type {HTMLElement | null} */ (document.querySelector(".thread"))?.dataset ?? {};
  if (conversation && unread) await call("POST", `conversations/${encodeURIComponent(conversation)}/read`, { body: { through_message_id: unread } });
}

/** @param {HTMLElement} element */
async function send(element) {
  const form = /** @type {HTMLFormElement} */ (element);
  const { text, ...recipient } = Object.fromEntries(new FormData(form));
  const content = JSON.stringify([text, recipient]);
  if (unsent?.content !== content) unsent = { content, id: crypto.randomUUID() };
  /** @type {{conversation_id: string, unknown_mentions?: string[]}} */
  const sent = await call("POST", "messages", { body: { ...recipient, client_msg_id: unsent.id, content: { text } } });
  unsent = undefined;
  drafts.delete(form.dataset.key ?? "");
  const box = /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("text"));
  box.value = box.value.replace(String(text), ""); // what was typed meanwhile stays
  const { params } = currentRoute();
  if (params.get("conversation") !== sent.conversation_id || params.has("before_seq")) location.hash = href("conversations", { conversation: sent.conversation_id });
  return sent.unknown_mentions && `Sent, but no member is called @${sent.unknown_mentions.join(" or @")}.`;
}

/**
 * @param {HTMLElement} button
 * @param {boolean} approve
 */
async function decide(button, approve) {
  const form = /** @type {HTMLFormElement} */ (button.closest("form"));
  const { project, number } = form.dataset;
  await call("POST", "verdicts", { body: { project, number: Number(number), approve, reason: new FormData(form).get("reason") } });
  return `${approve ? "Approved" : "Rejected"} ${project} #${number}.`;
}

/** @type {Record<string, (element: HTMLElement) => Promise<string | void>>} */
export const actions = { send, approve: (button) => decide(button, true), reject: (button) => decide(button, false) };
