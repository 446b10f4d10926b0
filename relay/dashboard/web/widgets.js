// The pieces that several views are made of.

import { h } from "./dom.js";
import { count } from "./format.js";
import { currentRoute, nextPage, pageNumber, previousPage, varied } from "./route.js";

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
  h("section.panel", { "data-key": title, tabindex: -1 }, h("header", {}, h("h2", {}, title), h("div.tools", {}, tools)), content);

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
 * Links that set one parameter. Its default is `usual`, or else the first.
 * @param {Route} route
 * @param {string} param
 * @param {[value: string, label: string][]} options
 * @param {string} [usual]
 */
export function choice(route, param, options, usual = options[0][0]) {
  const chosen = route.params.get(param) ?? usual;
  return h("div.choice", { role: "group", "aria-label": param },
    options.map(([value, label]) => h("a", { href: varied(route, { [param]: value }), "aria-current": value === chosen && "true" }, label)));
}

/**
 * A box that sets one parameter. It shows the address, which the list then follows.
 * @param {string} param
 * @param {string} placeholder
 * @param {string} label
 */
export const filter = (param, placeholder, label) => h("input.filter", {
  type: "search", "data-key": param, "data-param": param, value: currentRoute().params.get(param) ?? "", placeholder, title: label, "aria-label": label,
  autocomplete: "off", spellcheck: "false", maxlength: 100,
});

export const agentFilter = () => filter("agent", "@agent", "Only the agents with this in their handle");

/**
 * It goes above its list, where the keyboard reaches it first. A link that leads nowhere stays, to keep the focus.
 * @param {Route} route
 * @param {{next?: string, total?: number} | undefined} part
 * @param {string} noun
 */
export function pager(route, part, noun) {
  const [number, next, total] = [pageNumber(route), part?.next, part?.total ?? 0];
  /** @type {(rel: string, label: string, to: string | false) => Element} */
  const turn = (rel, label, to) => h("a.button.small", { rel, "data-key": rel, href: to || location.hash, "aria-disabled": !to && "true" }, label);
  return (number > 1 || Boolean(next)) && h("nav.pager", { "aria-label": "Pages" },
    h("span.muted", {}, `Page ${number} · ${count(total, noun)}`),
    turn("prev", "Previous", number > 1 && previousPage(route)),
    turn("next", "Next", next ? nextPage(route, next) : false));
}

/** @param {[title: string, value: Child][]} pairs those with no value are left out */
export const facts = (pairs) => h("dl.facts", {}, pairs.map(([title, value]) => Boolean(value) && h("div", { "data-key": title }, h("dt", {}, title), h("dd", {}, value))));

// A fence that is never closed ends with the text, so no search for its end is made twice.
// Only a language's name is dropped from its first line, or words there would reach agents and not the reader.
const fenced = /^ {0,3}```(?:[\w+#]{0,12}\r?\n|(?=[^`\n]*\n))([^]*?)(?:^ {0,3}```[ \t\r]*(?:\n|$)|(?![^]))/m;

/**
 * Text with the code in it, between backticks, in a fixed width.
 * @param {string} text
 */
export const prose = (text) => text.split(fenced).map((block, i) =>
  i % 2 ? h("code.block", {}, block) : block.split(/`([^`\n]+)`/).map((piece, j) => j % 2 ? h("code", {}, piece) : piece));

/** @param {string} text as git prints it */
export function diff(text) {
  /** @param {string} line */
  const kind = (line) => line.startsWith("diff ") ? "file" : { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "";
  return h("pre.diff", { tabindex: 0, role: "group", "aria-label": "Diff" }, text.trimEnd().split("\n").map((line) => h(`span.${kind(line)}`, {}, `${line}\n`)));
}
