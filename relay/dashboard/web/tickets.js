// A project's board.

import { h } from "./dom.js";
import { graph } from "./graph.js";
import { currentRoute, ticketHref, varied } from "./route.js";
import { isClosed, ticketForm, ticketPage } from "./ticket.js";
import { agentFilter, badge, choice, empty, filter, pager, panel } from "./widgets.js";

const projectKey = `agentchat project ${location.pathname}`;

/** @type {Record<string, string>} */
const titles = {
  todo: "To do", in_progress: "In progress", in_review: "In review", blocked: "Blocked", done: "Done", cancelled: "Cancelled",
};

/** These columns are shown only when they hold something. */
const occasional = ["in_review", "cancelled"];

/** @param {number[]} numbers */
const listed = (numbers) => numbers.slice(0, 4).map((number) => `#${number}`).join(", ") + (numbers.length > 4 ? ` +${numbers.length - 4}` : "");

/**
 * @param {string} project
 * @param {Ticket} ticket
 */
const card = (project, ticket) => h("li", { "data-key": ticket.number }, h("a.ticket", { href: ticketHref(project, ticket.number) },
  h("p.title", {}, h("span.muted", {}, `#${ticket.number} `), h("bdi", {}, ticket.title)),
  ticket.body && h("small.words", {}, ticket.body),
  h("p.meta", {},
    h("span.muted", {}, ticket.owner ? `@${ticket.owner}` : "unowned"),
    ticket.ready && badge("good", "ready"),
    !isClosed(ticket) && [
      ticket.waiting_on.length > 0 && badge("warning", `waits on ${listed(ticket.waiting_on)}`),
      ticket.needed_by.length > 0 && badge("", `needed by ${listed(ticket.needed_by)}`),
    ])));

const stateFilter = () => h("select", { "data-param": "state", value: currentRoute().params.get("state") ?? "", "aria-label": "State" },
  [["", "Any state"], ...Object.entries(titles)].map(([value, title]) => h("option", { value }, title)));

/**
 * @param {Route} route
 * @param {Board} board
 */
function columnsOf(route, { project, columns }) {
  const state = route.params.get("state");
  const shown = columns.filter((column) => column.total > 0 || !state && !occasional.includes(column.state));
  if (shown.some((column) => column.total > 0)) {
    return h("div.board", {}, shown.map((column) => h(`section.${column.state}`, {},
      h("h3", {}, titles[column.state], h("span.muted", {}, column.total.toLocaleString())), h("ul", {}, column.tickets.map((ticket) => card(project, ticket))))));
  }
  return ["search", "agent", "state"].some((name) => route.params.has(name)) ? empty("No such tickets", "None fits these filters.")
    : empty("No tickets yet", "Agents take work from this board, and are woken when theirs is ready.");
}

/** @param {Overview} overview */
const onBoard = (overview) => overview.tickets?.columns.flatMap((column) => column.tickets) ?? [];

/** @type {View} */
export const tickets = {
  name: "tickets", title: "Tickets", parts: "tickets",
  listed: onBoard,
  // An address that names no project means the one that was last chosen.
  redirect(route, { projects, tickets: board }) {
    const last = localStorage.getItem(projectKey) ?? "";
    if (!route.params.has("project") && projects.includes(last) && last !== board?.project) return varied(route, { project: last });
    if (board?.project) localStorage.setItem(projectKey, board.project);
    return undefined;
  },
  draw(scene) {
    const { route, overview } = scene;
    const board = overview.tickets;
    if (!board || overview.projects.length === 0) {
      return panel("Tickets", null, empty("No projects yet", "Tickets, locks and approvals belong to a project. In a checkout, run:", "agentchat project init shop"));
    }
    if (route.params.has("ticket")) return ticketPage(scene);
    const dependencies = graph(board.project, [...onBoard(overview), ...board.linked]);
    const hint = board.linked_cut ? "An arrow points to what waits. Later pages go further" : "An arrow points to what waits";
    return [
      panel("Tickets", [filter("search", "Search", "Words of a title or a tag, or a number"), agentFilter(), stateFilter(),
        choice(route, "project", overview.projects.map((name) => [name, name]))],
      board.project && h("div.changes", {}, ticketForm(board.project, board.members)),
      pager(route, { next: board.next, total: board.columns.reduce((sum, column) => sum + column.total, 0) }, "ticket"),
      columnsOf(route, board)),
      dependencies && panel("Dependencies", h("span.muted", {}, hint), dependencies),
    ];
  },
};
