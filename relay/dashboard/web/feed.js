// Follows the relay's feed: each request is held until the overview differs from the one shown.

import { call, Refusal } from "./relay.js";

const wait = 10_000;
const retryEvery = 2000;

/**
 * Reports each overview and each failure until `signal` aborts or the relay refuses for good.
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @param {(overview: Overview) => void} onOverview
 * @param {(error: unknown) => void} onFailure
 */
export async function follow(query, signal, onOverview, onFailure) {
  for (let version = ""; !signal.aborted;) {
    /** @type {Overview} */
    let overview;
    try {
      overview = await call("GET", `overview?${query}&after=${version}&wait_ms=${wait}`, { signal, wait: version ? wait : 0 });
    } catch (error) {
      if (signal.aborted) return;
      onFailure(error);
      if (error instanceof Refusal && [400, 401].includes(error.status)) return;
      version = "";
      await new Promise((resolve) => setTimeout(resolve, retryEvery));
      continue;
    }
    version = overview.version;
    if (!signal.aborted) onOverview(overview);
  }
}
