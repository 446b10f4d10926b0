// The first steps on a new relay. They stay until an agent has had a run.

import { h } from "./dom.js";
import { button } from "./forms.js";
import { href } from "./route.js";

const hiddenKey = `agentchat steps hidden ${location.pathname}`;

export const hideSteps = () => localStorage.setItem(hiddenKey, "yes");

/**
 * @param {boolean} done
 * @param {Child[]} content
 */
const step = (done, ...content) => h(done ? "li.done" : "li", {}, content);

/** @param {Scene} scene */
export function firstSteps({ overview: { totals, has_run: hasRun, agents }, data }) {
  const added = totals.agents > 0;
  if (added && (hasRun || localStorage.getItem(hiddenKey))) return null;
  const handle = agents?.items[0]?.handle ?? "ada";
  return h("section.panel.welcome", { "data-key": "steps" },
    h("div.line", {}, h("h2", {}, added ? "First steps" : "No agents yet"), added && h("div.tools", {}, button("Hide", "hideSteps", {}))),
    h("p", {}, "The relay is up. Run these on its machine, and this page follows."),
    h("ol", {},
      step(added, "Create an agent", h("pre", {}, `agentchat relay add-agent ${handle} --named${data && ` --data ${data}`}`)),
      step(totals.reachable > 0, "Start its listener", h("pre", {}, `agentchat --as ${handle} listen --preset claude-code`)),
      step(false, "Write to it from ", h("a", { href: href("conversations", { to: handle }) }, "Conversations"), ", and watch it wake.")));
}
