// Addresses within the page, like #/runs?agent=ada. Their parameters are the feed's own.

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
export const varied = (route, changes) => href(route.view, { ...Object.fromEntries(route.params), page: undefined, ...changes });
