// Addresses within the page, like #/runs?agent=ada. Their parameters are the feed's own, but for `trail`, `to` and `new`.

/** @typedef {Record<string, string | number | undefined>} Params */

/** @returns {Route} */
export function currentRoute() {
  const [view, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, params: new URLSearchParams(query) };
}

/**
 * @param {string} view
 * @param {Params} [params]
 */
export function href(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value).map(([name, value]) => [name, String(value)]));
  return query.size ? `#/${view}?${query}` : `#/${view}`;
}

/**
 * The address of `route` with some parameters changed, on its first page unless they name another.
 * @param {Route} route
 * @param {Params} changes
 */
export const varied = (route, changes) => href(route.view, { ...Object.fromEntries(route.params), page: undefined, trail: undefined, ...changes });

/**
 * The pages between the first and this one. A list can only be read forwards, so the address remembers the way back.
 * @param {Route} route
 */
const trailOf = (route) => route.params.get("trail")?.split(" ") ?? [];

/** @param {Route} route */
export const pageNumber = (route) => route.params.has("page") ? trailOf(route).length + 2 : 1;

/**
 * @param {Route} route
 * @param {string} next
 */
export const nextPage = (route, next) => varied(route, { page: next, trail: [...trailOf(route), route.params.get("page")].filter(Boolean).join(" ") });

/** @param {Route} route */
export const previousPage = (route) => varied(route, { page: trailOf(route).at(-1), trail: trailOf(route).slice(0, -1).join(" ") });

/**
 * @param {string} project
 * @param {number} ticket
 */
export const ticketHref = (project, ticket) => href("tickets", { project, ticket });

/** @param {Run} run */
export const runHref = (run) => href("runs", { run: `${run.agent}/${run.id}` });
