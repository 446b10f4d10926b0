// Follows the relay's feed: each request is held until the overview differs from the one shown.

import { call, isSignedOut, Refusal, sleep } from "./relay.js";

const wait = 10_000;
const retryEvery = 2000;
const pulseEvery = 1000;
const lateAfter = 3000;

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
      await sleep(retryEvery);
      continue;
    }
    version = overview.version;
    if (!signal.aborted) onOverview(overview);
  }
}

/**
 * Asks for a sign of life until `signal` aborts, since a held request cannot tell a quiet relay from a frozen one.
 * @param {AbortSignal} signal
 * @param {(pulse: Pulse | undefined) => void} report gets nothing if the answer is late, or fails
 */
export async function takePulse(signal, report) {
  for (; !signal.aborted; await sleep(pulseEvery)) {
    const late = setTimeout(report, lateAfter);
    try {
      report(await call("GET", "session", { signal }));
    } catch (error) {
      if (signal.aborted || isSignedOut(error)) return;
      report(undefined);
    } finally {
      clearTimeout(late);
    }
  }
}
