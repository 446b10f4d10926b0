// The schedules, webhooks and scripts that wake agents.

import { h } from "./dom.js";
import { ago, clock } from "./format.js";
import { behind, button, form, textBox } from "./forms.js";
import { href } from "./route.js";
import { agentFilter, badge, empty, pager, panel, table } from "./widgets.js";

/**
 * @param {Trigger} trigger
 * @param {number} now
 */
function when({ kind, spec, next }, now) {
  if (kind !== "schedule") return kind;
  return [h("code", {}, spec.cron ?? (spec.every ? `every ${spec.every}` : `at ${spec.at}`)), h("small", {}, next ? `next ${clock(next[0], now)}` : "no more times")];
}

/**
 * @param {Delivery} delivery
 * @param {number} now
 */
const lastTime = ({ result, at, detail }, now) =>
  [badge(result === "sent" ? "good" : result === "failed" ? "bad" : "", result.replace("_", " ")), h("small", {}, ago(at, now), detail && `: ${detail}`)];

/**
 * A schedule sends its own text, and any other needs some.
 * @param {Trigger} trigger
 */
function fire({ name, kind }) {
  if (kind === "schedule") return button("Fire now", "fire", { trigger: name });
  const draft = `trigger ${name}`;
  return behind("Fire…", draft, form(draft, "confirm", "fire", { trigger: name },
    textBox(draft, "text", { required: true, placeholder: "Its text", "aria-label": "Text" }), h("button.button.primary", {}, "Fire")));
}

/**
 * @param {Trigger} trigger
 * @param {number} now
 */
function row(trigger, now) {
  const { name, handle, spec, deliveries: [last] } = trigger;
  return { key: name, cells: [
    [h("a.handle", { href: href("conversations", { agent: handle }) }, name), spec.text && h("small.clip", { title: spec.text }, spec.text)],
    when(trigger, now),
    [spec.to && `@${spec.to}`, spec.ticket && h("small", {}, `with a ticket in ${spec.project}`)],
    last ? lastTime(last, now) : h("span.muted", {}, "never"),
    fire(trigger),
  ] };
}

/** @type {View} */
export const triggers = {
  name: "triggers", title: "Triggers", parts: "triggers",
  listed: (overview) => overview.triggers?.items,
  draw({ route, overview, now }) {
    const rows = (overview.triggers?.items ?? []).map((trigger) => row(trigger, now));
    return panel("Triggers", agentFilter(), pager(route, overview.triggers, "trigger"),
      rows.length > 0 ? table("triggers", ["Trigger", "When", "Wakes", "Last", "Actions"], rows)
        : empty("No triggers to show", "A trigger wakes an agent on a schedule, from a webhook or from a script.", "agentchat trigger add --help"));
  },
};
