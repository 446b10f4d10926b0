// A project's board.

import { h } from "./dom.js";
import { graph } from "./graph.js";
import { badge, choice, empty, pager, panel } from "./widgets.js";

/** @type {Record<string, string>} */
const titles = {
  todo: "To do", in_progress: "In progress", in_review: "In review", blocked: "Blocked", done: "Done", cancelled: "Cancelled",
};

/** These columns are shown only when they hold something. */
const occasional = ["in_review", "cancelled"];

/** @param {number[]} numbers */
const listed = (numbers) => numbers.slice(0, 4).map((number) => `#${number}`).join(", ") + (numbers.length > 4 ? ` +${numbers.length - 4}` : "");

/** @param {Ticket} ticket */
const card = (ticket) => h("li.ticket", { "data-key": ticket.number },
  h("p.title", {}, h("span.muted", {}, `#${ticket.number} `), h("bdi", {}, ticket.title)),
  ticket.body && h("small.words", {}, ticket.body),
  h("p.meta", {},
    h("span.muted", {}, ticket.owner ? `@${ticket.owner}` : "unowned"),
    ticket.ready && badge("good", "ready"),
    !["done", "cancelled"].includes(ticket.state) && [
      ticket.waiting_on.length > 0 && badge("warning", `waits on ${listed(ticket.waiting_on)}`),
      ticket.needed_by.length > 0 && badge("", `needed by ${listed(ticket.needed_by)}`),
    ]));

/** @type {View} */
export const tickets = {
  name: "tickets", title: "Tickets", parts: "tickets",
  draw({ route, overview }) {
    if (overview.projects.length === 0) {
      return panel("Tickets", null, empty("No projects yet", "Tickets, locks and approvals belong to a project. In a checkout, run:", "agentchat project init shop"));
    }
    const columns = (overview.tickets?.columns ?? []).filter((column) => column.total > 0 || !occasional.includes(column.state));
    const dependencies = graph([...columns.flatMap((column) => column.tickets), ...overview.tickets?.linked ?? []]);
    const hint = overview.tickets?.linked_cut ? "An arrow points to what waits. Later pages go further" : "An arrow points to what waits";
    return [
      panel("Tickets", choice(route, "project", overview.projects.map((name) => [name, name])),
        columns.some((column) => column.total > 0)
          ? h("div.board", {}, columns.map((column) => h(`section.${column.state}`, {},
            h("h3", {}, titles[column.state], h("span.muted", {}, column.total.toLocaleString())), h("ul", {}, column.tickets.map(card)))))
          : empty("No tickets yet", "Agents take work from this board, and are woken when theirs is ready.", 'agentchat ticket create "Write the changelog"'),
        pager(route, overview.tickets?.next)),
      dependencies && panel("Dependencies", h("span.muted", {}, hint), dependencies),
    ];
  },
};
