// The requests that wait for a decision, and the latest decisions.

import { h } from "./dom.js";
import { ago, count, span } from "./format.js";
import { field, form, justMoved } from "./forms.js";
import { agentFilter, badge, diff, empty, pager, panel } from "./widgets.js";

const shownPaths = 8;

/** @param {Approval} approval */
const keyOf = (approval) => `${approval.project} ${approval.number}`;

/**
 * The paths that need the approval come first.
 * @param {Approval} approval
 */
function paths(approval) {
  const [guarded, unlocked] = [new Set(approval.protected), new Set(approval.unlocked)];
  /** @param {string[]} list */
  const listed = (list) => h("ul.paths", {}, list.map((path) =>
    h("li", {}, h("code.path", {}, path), guarded.has(path) && badge("warning", "protected"), unlocked.has(path) && badge("", "not locked"))));
  const all = [...new Set([...guarded, ...unlocked, ...approval.paths])];
  const rest = all.slice(shownPaths);
  return [listed(all.slice(0, shownPaths)), rest.length > 0 && h("details", {}, h("summary", {}, count(rest.length, "more path")), listed(rest))];
}

/**
 * No button submits, so Enter in the reason decides nothing.
 * @param {Approval} approval
 */
function verdict(approval) {
  const draft = `approval ${keyOf(approval)}`;
  return form(draft, "verdict", undefined, { project: approval.project, number: approval.number },
    field(draft, "input", "reason", { placeholder: "Reason (needed to reject)", "aria-label": "Reason" }),
    h("button.button", { type: "button", "data-action": "reject" }, "Reject"),
    h("button.button.primary", { type: "button", "data-action": "approve" }, "Approve"));
}

/** @param {Approval} approval */
const whose = (approval) => [h("span.handle", {}, `@${approval.requester}`), h("span.muted", {}, `${approval.project} #${approval.number}`)];

/**
 * @param {Approval} approval
 * @param {number} now
 * @param {boolean} moved
 */
const request = (approval, now, moved) => h(moved ? "article.approval.moved" : "article.approval", { "data-key": keyOf(approval) },
  h("p.meta", {}, whose(approval), h("span.left", {}, `rejected in ${span(Date.parse(approval.expires_at) - now)} if unanswered`)),
  h("h3.words", {}, approval.summary),
  paths(approval),
  approval.diff && diff(approval.diff),
  approval.warning && h("p.caveat", {}, approval.warning),
  verdict(approval));

/**
 * @param {Approval} approval
 * @param {number} now
 */
const decision = (approval, now) => h("li", { "data-key": keyOf(approval) },
  h("p.meta", {}, badge(approval.state === "rejected" ? "bad" : "good", `${approval.state === "rejected" ? "rejected" : "approved"} by @${approval.decided_by}`),
    whose(approval), h("time.left", {}, ago(approval.decided_at, now))),
  h("p.words", {}, approval.summary),
  approval.reason && h("small.words", {}, approval.reason));

/** @type {View} */
export const approvals = {
  name: "approvals", title: "Approvals", parts: "approvals,decisions",
  count: (totals) => totals.approvals,
  listed: (overview) => overview.approvals?.items,
  draw({ route, overview, now }) {
    const pending = overview.approvals?.items ?? [];
    const moved = justMoved("approvals", pending.map(keyOf));
    const none = overview.totals.approvals > 0 ? empty("None from these agents", "Clear the filter to see the requests that wait.")
      : empty("Nothing to decide", "A change to a project's protected paths waits here for your decision.");
    return [
      panel("Pending approvals", agentFilter(), pager(route, overview.approvals, "request"),
        pending.length > 0 ? pending.map((approval) => request(approval, now, moved)) : none),
      overview.decisions && panel("Recent decisions", null, h("ul.decisions", {}, overview.decisions.map((approval) => decision(approval, now)))),
    ];
  },
};
