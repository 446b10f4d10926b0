// One ticket in full: what it is, its thread, its diff and its cost. Also the form that makes or changes one.

import { h } from "./dom.js";
import { cost, count } from "./format.js";
import { behind, button, field, form, textBox } from "./forms.js";
import { lookUp } from "./lookups.js";
import { href, ticketHref } from "./route.js";
import { threadPane } from "./thread.js";
import { badge, diff, empty, facts, panel, prose } from "./widgets.js";

/** @type {Record<string, Tone>} */
const tones = { in_progress: "busy", in_review: "busy", blocked: "bad", done: "good" };

/** @param {Ticket} ticket */
export const isClosed = (ticket) => ticket.state === "done" || ticket.state === "cancelled";

/** @param {Ticket} ticket */
const stateOf = (ticket) => ticket.ready ? badge("good", "ready") : badge(tones[ticket.state] ?? "", ticket.state.replace("_", " "));

/**
 * @param {string} project
 * @param {string[]} members
 * @param {Ticket} [ticket] none for a new one
 */
export function ticketForm(project, members, ticket) {
  const draft = `ticket ${project} ${ticket?.number ?? "new"}`;
  /** @type {(label: string, control: Child) => Element} */
  const labelled = (label, control) => h("label", { "data-key": label }, h("small", {}, label), control);
  /** @type {(name: string, value?: string) => Element} */
  const member = (name, value) => field(draft, "select", name, { value }, h("option", { value: "" }, "Nobody"),
    [...new Set([...members, "owner"])].map((handle) => h("option", { value: handle }, `@${handle}`)));
  return behind(ticket ? "Edit or assign…" : "New ticket…", draft, form(draft, "ticket-form", ticket ? "editTicket" : "createTicket", { project, number: ticket?.number },
    labelled("Title", field(draft, "input", "title", { value: ticket?.title, required: true, maxlength: 200 })),
    labelled("Description", textBox(draft, "body", { value: ticket?.body })),
    labelled("Owner", member("owner", ticket?.owner)),
    labelled("Reviewer", member("reviewer", ticket?.reviewer)),
    labelled("Depends on", field(draft, "input", "depends_on", { value: ticket?.depends_on.join(", "), placeholder: "2, 3" })),
    labelled("Tag", field(draft, "input", "tag", { value: ticket?.tag })),
    h("button.button.primary", {}, ticket ? "Save" : "Create")));
}

/**
 * It cannot be finished from here, since only a command in its checkout can land its work.
 * @param {TicketPage} ticket
 */
function changes(ticket) {
  const about = { project: ticket.project, number: ticket.number };
  const draft = `cancel ${ticket.project} ${ticket.number}`;
  return h("div.changes", {},
    ticketForm(ticket.project, ticket.members, ticket),
    (isClosed(ticket) || ticket.state === "blocked") && button("Reopen", "reopenTicket", about),
    !isClosed(ticket) && behind("Cancel ticket…", draft, form(draft, "confirm", "cancelTicket", about,
      field(draft, "input", "reason", { placeholder: "Why", "aria-label": "Reason" }), h("button.button.danger", {}, "Cancel ticket"))));
}

/**
 * @param {TicketPage} ticket
 * @param {number[]} numbers
 */
const related = (ticket, numbers) => numbers.length > 0 && numbers.map((number) => {
  const other = ticket.related.find((one) => one.number === number);
  return h("p.meta", {}, h("a", { href: ticketHref(ticket.project, number) }, `#${number} `, h("bdi", {}, other?.title)), other && stateOf(other));
});

/** @param {Ticket} ticket */
const acceptCommand = ({ number, commit }) => `agentchat --as owner ticket accept ${number}${commit ? ` --commit ${commit}` : ""}`;

/** @param {TicketPage} ticket */
function work({ project, number }) {
  /** @type {TicketDiff | undefined} */
  const found = lookUp("diff", `projects/${project}/tickets/${number}/diff`, () => 5000);
  const command = `agentchat ticket diff ${number}`;
  if (!found?.summary) {
    const why = found?.problem ?? "No listener in the relay's own process works in a checkout of this project.";
    return found && panel("Diff", null, empty("Not here", `${why} In a checkout, run:`, command));
  }
  return panel("Diff", null, h("div.padded", {},
    h("p.muted", {}, found.summary), found.diff && diff(found.diff),
    found.diff_cut && h("p.caveat", {}, prose(`The diff is cut. \`${command}\` shows the rest.`))));
}

/** @param {Scene} scene */
export function ticketPage(scene) {
  const { ticket, thread } = scene.overview;
  if (!ticket || !thread) return panel("Ticket", null, empty("No such ticket", "This project has none with that number."));
  return [
    h("div.pair", { "data-key": thread.id },
      panel(`${ticket.project} #${ticket.number}`, h("a", { href: href("tickets", { project: ticket.project }) }, "All tickets"),
        h("div.padded", {}, h("h3.words.title", {}, ticket.title), ticket.body && h("p.words", {}, prose(ticket.body))),
        facts([
          ["State", stateOf(ticket)],
          ["Reason", ticket.reason && h("p.words", {}, ticket.reason)],
          ["Owner", ticket.owner ? `@${ticket.owner}` : "nobody"],
          ["Reviewer", ticket.reviewer && `@${ticket.reviewer}`],
          ["To accept", ticket.state === "in_review" && [h("pre", {}, acceptCommand(ticket)), h("small", {}, "In the project's checkout, where it lands the work.")]],
          ["Created by", `@${ticket.creator}`],
          ["Tag", ticket.tag],
          ["Depends on", related(ticket, ticket.depends_on)],
          ["Needed by", related(ticket, ticket.needed_by)],
          ["Cost", ticket.cost.runs > 0 ? `${cost(ticket.cost)}, in ${count(ticket.cost.runs, "run")}` : "no run has been for it alone"],
        ]),
        changes(ticket)),
      h("div.panel.talk", {}, threadPane(thread, scene, h("header", {}, h("h2", {}, "Thread"))))),
    work(ticket),
  ];
}
