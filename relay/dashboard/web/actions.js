// What the owner can do. Each is named by a data-action, and returns what to tell the owner, if anything.

import { completeMention } from "./composer.js";
import { isField, redraw } from "./dom.js";
import { answered, bequeath, newID, requestID, typed } from "./drafts.js";
import { busy, busyKey } from "./forms.js";
import { explain, insist, Refusal, signOut, Unsettled } from "./relay.js";
import { currentRoute, href } from "./route.js";
import { scrollToEnd } from "./scroll.js";
import { hideSteps } from "./steps.js";
import { loadEarlier } from "./thread.js";

/**
 * @typedef {object} Deed
 * @property {About} about
 * @property {Record<string, string>} fields of its form
 * @property {string} draft its form's
 * @property {string} id is the same when the same is sent again
 * @property {<Answer = unknown>(method: string, path: string, body: object) => Promise<Answer>} ask
 */

/** @param {Deed} deed */
async function send({ about: { to, conversation_id }, fields: { text }, draft, id, ask }) {
  /** @type {{conversation_id: string, unknown_mentions?: string[]}} */
  const sent = await ask("POST", "messages", { to, conversation_id, client_msg_id: id, content: { text } });
  const stillThere = document.querySelector(".composer")?.getAttribute("data-draft") === draft;
  if (stillThere && sent.conversation_id !== draft) {
    bequeath(draft, sent.conversation_id);
    location.hash = href(currentRoute().view, { conversation: sent.conversation_id });
  }
  scrollToEnd();
  return sent.unknown_mentions && `Sent, but no member is called @${sent.unknown_mentions.join(" or @")}.`;
}

/**
 * @param {Deed} deed
 * @param {boolean} approve
 */
async function decide({ about: { project, number }, fields: { reason }, ask }, approve) {
  await ask("POST", "verdicts", { project, number, approve, reason });
  return `${approve ? "Approved" : "Rejected"} ${project} #${number}.`;
}

/**
 * @param {Deed} deed
 * @param {string} action
 * @param {string} done
 */
async function order({ about: { agent, run }, ask }, action, done) {
  /** @type {{heard: boolean}} */
  const { heard } = await ask("POST", "orders", { agent, action, run });
  const waits = action === "pause" || action === "resume" ? "until one connects" : "five minutes for one";
  return heard ? done : `@${agent} has no listener connected. The order waits ${waits}.`;
}

/** @param {Deed} deed */
async function fire({ about: { trigger }, fields: { text }, ask }) {
  /** @type {Delivery} */
  const { result, detail } = await ask("POST", `triggers/${trigger}/fire`, text === undefined ? { now: true } : { text });
  return result === "sent" ? `Fired ${trigger}.` : `Nothing was sent: ${[result.replace("_", " "), detail].filter(Boolean).join(", ")}.`;
}

/** @param {Deed} deed */
async function release({ about: { project, lock, agent }, fields: { note }, ask }) {
  await ask("POST", `projects/${project}/locks/release`, { id: lock, note, force: true });
  return `Released the lock of @${agent}, and told it so.`;
}

/**
 * Only what was changed is sent, so that an agent's change to another field stands.
 * @param {string} draft
 */
function ticketChange(draft) {
  const { depends_on: after, ...change } = typed(draft);
  const numbers = after?.split(/[\s,#]+/).filter(Boolean);
  const wrong = numbers?.find((word) => !/^\d{1,9}$/.test(word));
  if (wrong) throw new Refusal(400, { code: "", message: `"${wrong}" is no ticket's number; list them like 2, 3` });
  return { ...change, depends_on: numbers?.map(Number) };
}

/** @param {Deed} deed */
async function createTicket({ about: { project }, draft, ask }) {
  /** @type {Ticket} */
  const { number } = await ask("POST", `projects/${project}/tickets`, ticketChange(draft));
  return `Created ${project} #${number}.`;
}

/**
 * @param {Deed} deed
 * @param {object} change
 * @param {string} done
 */
async function updateTicket({ about: { project, number }, ask }, change, done) {
  await ask("PATCH", `projects/${project}/tickets/${number}`, change);
  return `${done} ${project} #${number}.`;
}

/** @type {Record<string, (deed: Deed) => Promise<string | void> | void>} */
const actions = {
  send, fire, release, createTicket, signOut, hideSteps,
  earlier: loadEarlier,
  latest: scrollToEnd,
  mention: ({ about }) => completeMention(String(about.agent)),
  approve: (deed) => decide(deed, true),
  reject: (deed) => decide(deed, false),
  pause: (deed) => order(deed, "pause", `Paused @${deed.about.agent}. Runs in flight finish.`),
  resume: (deed) => order(deed, "resume", `Resumed @${deed.about.agent}.`),
  wake: (deed) => order(deed, "look", `Asked @${deed.about.agent} to run for all that is owed.`),
  cancelRun: (deed) => order(deed, "cancel", `Asked @${deed.about.agent} to end the run.`),
  continueChain: ({ about, ask }) => ask("POST", `chains/${about.chain}/continue`, {}).then(() => "The chain goes on."),
  editTicket: (deed) => updateTicket(deed, ticketChange(deed.draft), "Saved"),
  reopenTicket: (deed) => updateTicket(deed, { state: "todo" }, "Reopened"),
  cancelTicket: (deed) => updateTicket(deed, { state: "cancelled", reason: deed.fields.reason }, "Cancelled"),
};

/**
 * The id of a button's request whose answer never came. Pressing that button next repeats the same request.
 * @type {Map<string, string>}
 */
const unsettled = new Map();

/**
 * Does what a button or a form stands for, unless it is busy with that.
 * @param {HTMLElement} control
 * @returns {Promise<Toast | undefined>}
 */
export async function act(control) {
  const [name, form, key] = [control.dataset.action, control.closest("form"), busyKey(control)];
  if (!name || busy.has(key)) return undefined;
  const about = JSON.parse(control.dataset.about ?? form?.dataset.about ?? "{}");
  // A form's own values: FormData could change the line ends.
  const fields = Object.fromEntries([...form?.querySelectorAll("[name]") ?? []].filter(isField).map(({ name, value }) => [name, value]));
  const draft = form?.dataset.draft ?? "";
  const sends = form !== null && name !== "mention";
  const id = sends ? requestID(draft, JSON.stringify([name, about, fields])) : unsettled.get(key) ?? newID();
  unsettled.clear();
  /** @type {Deed["ask"]} */
  const ask = (method, path, body) => insist(method, path, body, id);
  busy.set(key, Date.now());
  try {
    const doing = actions[name]({ about, fields, draft, id, ask });
    redraw();
    const text = await doing;
    if (sends) answered(draft, fields);
    return text ? { text, tone: "" } : undefined;
  } catch (error) {
    if (error instanceof Unsettled) {
      unsettled.set(key, id);
      return { text: explain(error), tone: "warning", lasting: true };
    }
    if (sends) answered(draft, {});
    return { text: explain(error), tone: "bad" };
  } finally {
    busy.delete(key);
  }
}
