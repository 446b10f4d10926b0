// What waits for the owner, each item with its remedy and what the page can do about it.

import { h } from "./dom.js";
import { ago, count } from "./format.js";
import { button } from "./forms.js";
import { href, ticketHref } from "./route.js";
import { prose } from "./widgets.js";

const shownAtFirst = 5;

/**
 * @param {string} label
 * @param {string} to
 */
const link = (label, to) => h("a.button.small", { href: to }, label);

/** @param {Need} need */
function nextStep({ cause, agent, project = "", subject }) {
  switch (cause) {
    case "approval": return link("Review", href("approvals", { agent }));
    case "capped": return link("See its spend", href("spend", { agent }));
    case "unserved": return link("See its mail", href("conversations", { agent }));
    case "chain_held": return button("Let it go on", "continueChain", { chain: subject });
    case "ticket_stuck": return link("Open ticket", ticketHref(project, Number(subject)));
    case "unread": return link("Read", href("conversations", { conversation: subject }));
    default: return link("See why", href("runs", { agent, trouble: "true" }));
  }
}

/**
 * @param {Need} need
 * @param {Scene} scene
 */
function item(need, { now, data }) {
  // Commands find the owner through the relay's folder.
  const remedy = data ? need.remedy.replaceAll("`agentchat --as owner", () => `\`AGENTCHAT_RELAY_DATA=${data} agentchat --as owner`) : need.remedy;
  return h("li", { "data-key": need.id },
    h("div", {}, h("p", {}, need.text, need.since && h("time", {}, ` · ${ago(need.since, now)}`)), h("small", {}, prose(remedy))),
    nextStep(need));
}

/** @param {Scene} scene */
export function needs(scene) {
  const { items = [], more = false } = scene.overview.needs ?? {};
  /** @param {Need[]} list */
  const listed = (list) => h("ul", {}, list.map((need) => item(need, scene)));
  const rest = items.slice(shownAtFirst);
  return items.length > 0 && h("section.panel.needs", { "data-key": "needs", tabindex: -1 },
    h("h2", {}, "Needs you"),
    listed(items.slice(0, shownAtFirst)),
    rest.length > 0 && h("details", {}, h("summary", {}, `${more ? "Over " : ""}${count(rest.length, "more item")}`), listed(rest)));
}
