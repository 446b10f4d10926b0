// What surrounds every view: the bar, the tabs, and word of the connection.

import { activity } from "./activity.js";
import { approvals } from "./approvals.js";
import { conversations } from "./conversations.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { waitedLong } from "./forms.js";
import { locks } from "./locks.js";
import { href } from "./route.js";
import { runs } from "./runs.js";
import { spend } from "./spend.js";
import { team } from "./team.js";
import { tickets } from "./tickets.js";
import { triggers } from "./triggers.js";

export const views = [team, runs, conversations, locks, tickets, approvals, activity, spend, triggers];

/** @param {Route} route */
export const viewOf = (route) => views.find((view) => view.name === route.view) ?? team;

const brand = () => h("h1", {}, h("img", { src: "dashboard/icon.svg", alt: "", width: 22, height: 22 }), "agentchat");

/**
 * @param {View} view
 * @param {Scene} scene
 */
function tab(view, scene) {
  const waiting = view.count?.(scene.overview.totals) ?? 0;
  return h("a", { href: href(view.name), "aria-current": view === viewOf(scene.route) && "page" }, view.title, waiting > 0 && h("span.count", {}, waiting));
}

/**
 * @param {Scene} scene
 * @param {boolean} lost
 * @param {Toast | undefined} toast
 */
export const page = (scene, lost, toast) => [
  h("header.bar", {}, brand(),
    h("nav.tabs", { "aria-label": "Views" }, views.map((view) => tab(view, scene))),
    h(lost ? "span.state.lost" : "span.state.wakeable", {}, lost ? "Stale" : "Live"),
    h("button.quiet", { "data-action": "signOut" }, "Sign out")),
  h("div.alert", { role: "alert" },
    lost && h("p", {}, h("strong", {}, "Lost the relay."), ` This is how things stood at ${clock(scene.now, Date.now())}. Trying again…`)),
  h(lost ? "main.stale" : "main", { "data-key": viewOf(scene.route).name, tabindex: -1 }, viewOf(scene.route).draw(scene)),
  h("div.toast", { role: "status" }, waitedLong() ? h("p", {}, "Waiting for the relay…") : toast && h(`p.${toast.tone}`, {}, toast.text)),
];

/**
 * The page before there is anything to show.
 * @param {string} title
 * @param {string} text
 * @param {string} [command]
 */
export const door = (title, text, command) => h("main.door", {}, brand(), h("section.panel.welcome", {}, h("h2", {}, title), h("p", {}, text), command && h("pre", {}, command)));
