// Numbers and times as people read them.

/**
 * A length of time in its two largest units.
 * @param {number} ms
 */
export function span(ms) {
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  for (const [size, unit, next, nextUnit] of /** @type {const} */ ([[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]])) {
    const rest = Math.floor(seconds % size / next);
    if (seconds >= size) return `${Math.floor(seconds / size)}${unit}${rest ? ` ${rest}${nextUnit}` : ""}`;
  }
  return `${seconds}s`;
}

/**
 * @param {string} time
 * @param {number} now
 */
export function ago(time, now) {
  const ms = now - Date.parse(time);
  return ms < 5000 ? "just now" : `${span(ms).split(" ")[0]} ago`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/**
 * The time of day, with the date unless it is today's.
 * @param {string | number} time
 * @param {number} now
 */
export function clock(time, now) {
  const date = new Date(time);
  return (date.toDateString() === new Date(now).toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** @param {number} dollars */
export const money = (dollars) => dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${dollars.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`;

/**
 * What some runs cost. One that named no cost is never passed off as free.
 * @param {Cost} sum
 */
export function cost({ usd, unknown }) {
  if (unknown === 0) return money(usd);
  return usd === 0 ? "unknown" : `${money(usd)} + ${unknown.toLocaleString()} unknown`;
}

/** @param {Run} run */
export function runCost(run) {
  if (run.cost_usd !== undefined) return money(run.cost_usd);
  return ["running", "not_started", "held", "nothing_owed"].includes(run.state) ? "" : "unknown";
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** @param {Tokens} used */
export const tokens = ({ input_tokens: input = 0, cached_tokens: cached = 0, output_tokens: output = 0 }) =>
  input + cached + output > 0 ? `${compact(input)} in, ${compact(cached)} cached, ${compact(output)} out` : "";

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string[]} handles */
export const names = (handles) => handles.slice(0, 5).map((handle) => `@${handle}`).join(", ") + (handles.length > 5 ? ` and ${handles.length - 5} more` : "");

/**
 * How long a run has lasted, or a hold has still to last.
 * @param {Run} run
 * @param {number} now
 */
export function lasted(run, now) {
  const start = Date.parse(run.started_at);
  if (run.state === "running") return span(now - start);
  if (run.state === "held" && start + run.duration_ms > now) return `${span(start + run.duration_ms - now)} to go`;
  if (!run.duration_ms) return "";
  return run.duration_ms < 1000 ? `${run.duration_ms}ms` : span(run.duration_ms);
}
