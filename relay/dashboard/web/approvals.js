// The requests that wait for a decision.

import { h } from "./dom.js";
import { count, span } from "./format.js";
import { badge, empty, pager, panel } from "./widgets.js";

const shownPaths = 8;
const settleTime = 1000;

let [drawn, movedAt] = ["", 0];

/** @param {Approval} approval */
const keyOf = (approval) => `${approval.project} ${approval.number}`;

/**
 * Whether requests have just changed places, so that a click aimed at one could decide another.
 * @param {Approval[]} pending
 */
function justMoved(pending) {
  const keys = pending.map((approval) => `${keyOf(approval)},`).join("");
  if (!keys.startsWith(drawn)) movedAt = Date.now();
  drawn = keys;
  return Date.now() - movedAt < settleTime;
}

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
 * @param {Approval} approval
 * @param {number} now
 * @param {boolean} moved
 */
const request = (approval, now, moved) => h(moved ? "article.approval.moved" : "article.approval", { "data-key": keyOf(approval) },
  h("p.meta", {}, h("span.handle", {}, `@${approval.requester}`), h("span.muted", {}, `${approval.project} #${approval.number}`),
    h("span.left", {}, `rejected in ${span(Date.parse(approval.expires_at) - now)} if unanswered`)),
  h("h3.words", {}, approval.summary),
  paths(approval),
  approval.can_decide
    // No button submits, so Enter in the reason decides nothing.
    ? h("form.verdict", { "data-project": approval.project, "data-number": approval.number },
      h("input", { name: "reason", placeholder: "Reason (needed to reject)", "aria-label": "Reason", autocomplete: "off" }),
      h("button.button", { type: "button", "data-action": "reject" }, "Reject"),
      h("button.button.primary", { type: "button", "data-action": "approve" }, "Approve"))
    : h("p.muted", {}, "Another approver must decide this request."));

/** @type {View} */
export const approvals = {
  name: "approvals", title: "Approvals", parts: "approvals",
  count: (totals) => totals.approvals,
  draw({ route, overview, now }) {
    const pending = overview.approvals?.items ?? [];
    const moved = justMoved(pending);
    return panel("Pending approvals", null,
      pending.length > 0 ? pending.map((approval) => request(approval, now, moved))
        : empty("Nothing to decide", "A change to a project's protected paths waits here for your decision."),
      pager(route, overview.approvals?.next));
  },
};
