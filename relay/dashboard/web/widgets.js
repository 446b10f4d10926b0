// The pieces that several views are made of.

import { h } from "./dom.js";
import { varied } from "./route.js";

/**
 * @param {Tone} tone
 * @param {Child} text
 */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/**
 * @param {string} title
 * @param {Child} tools shown beside the title
 * @param {Child[]} content
 */
export const panel = (title, tools, ...content) =>
  h("section.panel", { "data-key": title }, h("header", {}, h("h2", {}, title), h("div.tools", {}, tools)), content);

/**
 * @param {string} title
 * @param {string} text
 * @param {string[]} commands
 */
export const empty = (title, text, ...commands) =>
  h("div.empty", {}, h("h3", {}, title), h("p", {}, text), commands.length > 0 && h("pre", {}, commands.join("\n")));

/**
 * A table that turns into cards on a phone. A column's title, in lower case, is its cells' class.
 * @param {string} name
 * @param {string[]} columns
 * @param {{key: string, cells: Child[]}[]} rows
 * @param {Record<string, Child>} [headings] in place of some titles
 */
export function table(name, columns, rows, headings = {}) {
  const classes = columns.map((title) => title.toLowerCase().replaceAll(" ", "-"));
  return h(`table.${name}`, {},
    h("thead", {}, h("tr", {}, columns.map((title, i) => h(`th.${classes[i]}`, { scope: "col" }, headings[title] ?? title)))),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": row.key }, row.cells.map((cell, i) => h(`td.${classes[i]}`, {}, cell))))));
}

/**
 * Links that set one parameter. The first is its default.
 * @param {Route} route
 * @param {string} param
 * @param {[value: string, label: string][]} options
 */
export function choice(route, param, options) {
  const chosen = route.params.get(param) ?? options[0][0];
  return h("div.choice", { role: "group", "aria-label": param },
    options.map(([value, label]) => h("a", { href: varied(route, { [param]: value }), "aria-current": value === chosen && "true" }, label)));
}

/**
 * @param {Route} route
 * @param {string} label
 */
export const agentFilter = (route, label) => h("input.filter", {
  type: "search", "data-param": "agent", value: route.params.get("agent") ?? "", placeholder: "@agent", title: label, "aria-label": label,
  autocomplete: "off", spellcheck: "false", maxlength: 31,
});

/**
 * @param {Route} route
 * @param {string | undefined} next
 */
export function pager(route, next) {
  const later = route.params.has("page");
  return (later || Boolean(next)) && h("nav.pager", { "aria-label": "Pages" },
    later && h("a.button", { href: varied(route, {}), "data-key": "first" }, "First page"),
    next && h("a.button", { href: varied(route, { page: next }), rel: "next", "data-key": "next" }, "Next page"));
}
