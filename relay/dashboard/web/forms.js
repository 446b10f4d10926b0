// Buttons and forms. Each names one of the actions in actions.js, with what it is about.

import { h } from "./dom.js";
import { typed } from "./drafts.js";

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * The forms and buttons that wait for the relay's answer, and since when.
 * @type {Map<string, number>}
 */
export const busy = new Map();

/** Whether an answer is slow. Its control may have gone by now, as when the feed has already shown the change. */
export const waitedLong = () => [...busy.values()].some((since) => Date.now() - since > 500);

/**
 * What stands for a control in `busy`. A form's buttons wait together.
 * @param {HTMLElement} control
 */
export const busyKey = (control) => control.closest("form")?.dataset.draft ?? `${control.dataset.action} ${control.dataset.about}`;

const settleTime = 1000;

/** @type {Map<string, {order: string, movedAt: number}>} */
const lists = new Map();

/**
 * Whether a list's items have just changed places, so that a click aimed at one could act on another.
 * @param {string} list
 * @param {string[]} keys
 */
export function justMoved(list, keys) {
  const order = keys.map((key) => `${key},`).join("");
  const before = lists.get(list) ?? { order, movedAt: 0 };
  const movedAt = order.startsWith(before.order) ? before.movedAt : Date.now();
  lists.set(list, { order, movedAt });
  return Date.now() - movedAt < settleTime;
}

/**
 * A busy button is not disabled, which would take the focus from it.
 * @param {string} label
 * @param {string} action
 * @param {About} about
 */
export function button(label, action, about) {
  const encoded = JSON.stringify(about);
  return h("button.button.small", { type: "button", "data-action": action, "data-about": encoded, "aria-busy": busy.has(`${action} ${encoded}`) && "true" }, label);
}

/**
 * @param {string} draft names what is typed into it
 * @param {string} kind its class
 * @param {string | undefined} action of a submit
 * @param {About} about
 * @param {Child[]} children
 */
export const form = (draft, kind, action, about, ...children) => h(`form.${kind}`, {
  "data-draft": draft, "data-action": action, "data-about": JSON.stringify(about), "aria-busy": busy.has(draft) && "true",
}, children);

/**
 * A control that shows what has been typed into it, or else `attributes.value`.
 * @param {string} draft its form's
 * @param {string} selector
 * @param {string} name
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const field = (draft, selector, name, attributes, ...children) =>
  h(selector, { name, "data-key": name, autocomplete: "off", ...attributes, value: typed(draft)[name] ?? attributes.value }, children);

/**
 * A box that grows with its text. A hidden copy of the text gives it its height.
 * @param {string} draft
 * @param {string} name
 * @param {Attributes} attributes
 */
export const textBox = (draft, name, attributes) =>
  h("div.grows", { "data-text": typed(draft)[name] ?? attributes.value }, field(draft, "textarea", name, { rows: 2, ...attributes }));

/**
 * Keeps a form behind a button, unless something has been typed into it.
 * @param {string} label
 * @param {string} draft
 * @param {Child} content
 */
export const behind = (label, draft, content) => h("details.behind", { "data-key": draft, open: Object.values(typed(draft)).some(Boolean) },
  h("summary.button.small", {}, label), content);
