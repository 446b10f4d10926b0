// The box in which the owner writes. It completes mentions, and says beforehand who would be woken.

import { h } from "./dom.js";
import { inherit, type, typed } from "./drafts.js";
import { names } from "./format.js";
import { busy, button, field, form, textBox } from "./forms.js";
import { lookUp } from "./lookups.js";

const mostSuggestions = 6;

const messageBox = () => /** @type {HTMLTextAreaElement | null} */ (document.querySelector(".composer textarea"));

/** The mention that ends at the caret, without its @. */
function partialMention() {
  const box = messageBox();
  return box?.value.slice(0, box.selectionStart).match(/(?<!\w)@([\w-]*)$/)?.[1];
}

/** @param {string} handle */
export function completeMention(handle) {
  const [box, partial] = [messageBox(), partialMention()];
  if (!box || partial === undefined) return;
  box.setRangeText(`${handle} `, box.selectionStart - partial.length, box.selectionStart, "end");
  type(box.form?.dataset.draft ?? "", "text", box.value);
  box.focus();
}

/** @param {string[]} handles */
function suggestions(handles) {
  const partial = partialMention()?.toLowerCase();
  if (partial === undefined || handles.length === 0) return null;
  const fitting = [...handles, "all"].filter((handle) => handle.includes(partial) && handle !== "owner")
    .sort((a, b) => Number(b.startsWith(partial)) - Number(a.startsWith(partial)));
  return fitting.length > 0 && h("div.mentions", { role: "group", "aria-label": "Mentions" },
    fitting.slice(0, mostSuggestions).map((handle) => button(`@${handle}`, "mention", { agent: handle })), h("small", {}, "Tab takes the first"));
}

/**
 * @param {{to: string} | {conversation_id: string}} recipient
 * @param {string} text
 */
function forecast(recipient, text) {
  // Only the mentions are sent, so there is no request for every key.
  const mentions = text.match(/(?<!\w)@[\w-]+/g)?.slice(0, 50).join(" ") ?? "";
  /** @type {Forecast | undefined} */
  const answer = Object.values(recipient)[0] ? lookUp("forecast", `forecast?${new URLSearchParams({ ...recipient, text: mentions })}`, () => 2000) : undefined;
  if (!answer) return h("small.forecast");
  const { woken, others, unknown_mentions: unknown } = answer;
  return h(woken.length > 0 ? "small.forecast" : "small.forecast.warning", {}, [
    woken.length > 0 ? `Wakes ${names(woken)}.` : "Nobody will be woken.",
    ...others.slice(0, 2).map(({ handle, why }) => `@${handle}: ${why ?? "it has no listener"}.`),
    others.length > 2 && `Nor will ${others.length - 2} more.`,
    unknown && `No member is called ${names(unknown)}.`,
    woken.length + others.length === 0 && "Mention a member, or @all.",
  ].filter(Boolean).join(" "));
}

/**
 * @param {string} draft
 * @param {{to: string} | {conversation_id: string}} recipient
 * @param {Child} chooser a control named "to", if there is a choice
 * @param {string[]} handles that can be mentioned
 */
function box(draft, recipient, chooser, handles) {
  inherit(draft);
  return form(draft, "composer", "send", recipient,
    suggestions(handles),
    textBox(draft, "text", { required: true, placeholder: "Write as @owner. Ctrl+Enter sends", "aria-label": "Message" }),
    h("div.line", {}, chooser, forecast(recipient, typed(draft).text ?? ""), h("button.button.primary", {}, busy.has(draft) ? "Sending…" : "Send")));
}

/** @param {Thread} thread */
export function composer({ id, between, write_to: [first, ...more], handles = [] }) {
  if (!first) return null;
  if (!between) return box(id, { conversation_id: first }, null, handles);
  const chooser = more.length > 0 && field(id, "select", "to", { value: first, "aria-label": "To", title: "It goes to your own conversation with that agent" },
    [first, ...more].map((handle) => h("option", { value: handle }, `To @${handle}`)));
  return box(id, { to: typed(id).to ?? first }, chooser, []);
}

/** @param {string} to a handle, if one has been chosen */
export function newComposer(to) {
  const draft = `to ${to}`;
  const chooser = field(draft, "input", "to", { value: to && `@${to}`, required: true, placeholder: "To @handle", "aria-label": "To", autocapitalize: "none" });
  return box(draft, { to: typed(draft).to ?? to }, chooser, []);
}
