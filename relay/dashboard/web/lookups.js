// What the page asks for beside the feed: transcripts, diffs, and whom a message would wake.

import { redraw } from "./dom.js";
import { call } from "./relay.js";

/** @typedef {{path: string, answer?: unknown, answeredAt?: number}} Lookup */

/**
 * Only the latest of each kind is kept.
 * @type {Map<string, Lookup>}
 */
const lookups = new Map();

/**
 * Returns the last answer for a path, and asks again once that is old. The page is drawn every second, so it stays fresh.
 * @template Answer
 * @param {string} kind
 * @param {string} path
 * @param {(answer: Answer) => number} life how many milliseconds an answer lasts
 * @returns {Answer | undefined}
 */
export function lookUp(kind, path, life) {
  const last = lookups.get(kind);
  const lookup = last?.path === path ? last : { path, answeredAt: 0 };
  const answer = /** @type {Answer | undefined} */ (lookup.answer);
  lookups.set(kind, lookup);
  if (lookup.answeredAt !== undefined && Date.now() - lookup.answeredAt > (answer ? life(answer) : 2000)) void refresh(lookup);
  return answer;
}

/** @param {Lookup} lookup */
async function refresh(lookup) {
  lookup.answeredAt = undefined;
  lookup.answer = await call("GET", lookup.path).catch(() => lookup.answer); // the bar says if the relay is lost
  lookup.answeredAt = Date.now();
  redraw();
}
