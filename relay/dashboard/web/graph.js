// The dependencies among a page of tickets and those linked to it, drawn from left to right.

import { h, svg } from "./dom.js";
import { ticketHref } from "./route.js";

const [width, height, gapX, gapY] = [248, 50, 52, 14];

/**
 * A lane is an empty box. It keeps a row free for its ticket's arrows, in a column that they only pass through.
 * @typedef {{number: number, ticket?: Ticket, lane?: boolean, after: Box[], column: number, row: number}} Box
 */

/**
 * An unfinished dependency that is not among them gets a box with only its number.
 * @param {Ticket[]} tickets
 */
function connect(tickets) {
  const byNumber = new Map(tickets.map((ticket) => [ticket.number, ticket]));
  /** @type {Map<number, Box>} */
  const boxes = new Map();
  /** @type {(number: number) => Box} */
  const boxOf = (number) => {
    const known = boxes.get(number);
    if (known) return known;
    const ticket = byNumber.get(number);
    // The relay refuses cycles, so this ends.
    const after = (ticket?.depends_on ?? []).filter((other) => byNumber.has(other) || ticket?.waiting_on.includes(other)).map(boxOf);
    const box = { number, ticket, after, column: Math.max(-1, ...after.map((other) => other.column)) + 1, row: 0 };
    boxes.set(number, box);
    return box;
  };
  const waiting = tickets.map((ticket) => boxOf(ticket.number)).filter((box) => box.after.length > 0);
  return [...new Set(waiting.flatMap((box) => [...box.after, box]))];
}

/**
 * Leads each arrow that spans columns through lanes, so that it passes behind no ticket.
 * @param {Box[]} boxes
 * @returns {Box[]} the lanes
 */
function addLanes(boxes) {
  /** @type {Map<string, Box>} */
  const lanes = new Map();
  /** @type {(from: Box, column: number) => Box} */
  const reach = (from, column) => {
    if (column === from.column) return from;
    const key = `${from.number} ${column}`;
    const lane = lanes.get(key) ?? { ...from, lane: true, after: [reach(from, column - 1)], column };
    lanes.set(key, lane);
    return lane;
  };
  for (const box of boxes) box.after = box.after.map((other) => reach(other, box.column - 1));
  return [...lanes.values()];
}

/**
 * Each box goes as near as it can to the rows of its dependencies, which keeps arrows from crossing.
 * @param {Box[]} boxes
 * @param {number} columns
 */
function arrange(boxes, columns) {
  /** @param {Box} box */
  const ideal = (box) => box.after.reduce((sum, other) => sum + other.row, 0) / (box.after.length || 1);
  for (let column = 0; column < columns; column++) {
    let free = 0;
    for (const box of boxes.filter((one) => one.column === column).sort((a, b) => ideal(a) - ideal(b))) {
      box.row = Math.max(free, Math.round(ideal(box)));
      free = box.row + 1;
    }
  }
}

/** @param {Box} box */
const corner = (box) => ({ x: box.column * (width + gapX), y: box.row * (height + gapY) });

/**
 * The line from a ticket to the left side of a box, by way of the one before it.
 * @param {Box} from
 * @param {Box} to
 * @returns {string}
 */
function course(from, to) {
  const [x1, y1, x2, y2] = [corner(from).x + width, corner(from).y + height / 2, corner(to).x - 1, corner(to).y + height / 2];
  const start = from.lane ? `${course(from.after[0], from)}H${x1}` : `M${x1} ${y1}`;
  const bend = x2 - gapX / 2;
  return `${start}C${bend} ${y1} ${bend - 6} ${y2} ${x2 - 6} ${y2}H${x2}`;
}

/**
 * @param {Box} from
 * @param {Box} to
 */
const arrow = (from, to) => svg(["done", "cancelled"].includes(from.ticket?.state ?? "") ? "path.met" : "path", {
  "data-key": `${from.number} ${to.number}`, d: `${course(from, to)}m-5 -4l5 4l-5 4`,
});

/**
 * @param {string} project
 * @param {Box} box
 */
function label(project, box) {
  const { number, ticket } = box;
  return svg("foreignObject", { "data-key": number, ...corner(box), width, height },
    h(`a.node.${ticket?.state ?? ""}`, { title: ticket?.title, href: ticketHref(project, number) },
      h("span.clip", {}, `#${number} `, ticket?.title),
      h("small.clip", {}, ticket ? [ticket.ready ? "ready" : ticket.state.replace("_", " "), ticket.owner && ` · @${ticket.owner}`] : "on another page")));
}

/**
 * @param {string} project
 * @param {Ticket[]} tickets
 * @returns {Element | null} null if none depends on another
 */
export function graph(project, tickets) {
  const boxes = connect(tickets);
  if (boxes.length === 0) return null;
  const all = [...boxes, ...addLanes(boxes)];
  const columns = Math.max(...boxes.map((box) => box.column)) + 1;
  arrange(all, columns);
  const rows = Math.max(...all.map((box) => box.row)) + 1;
  return h("div.graph", { tabindex: 0, role: "group", "aria-label": "Dependency graph" },
    svg("svg", { width: columns * (width + gapX) - gapX, height: rows * (height + gapY) - gapY },
      boxes.map((box) => box.after.map((other) => arrow(other, box))), boxes.map((box) => label(project, box))));
}
