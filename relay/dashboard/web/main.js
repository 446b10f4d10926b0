// Wires the page together: the address picks a view, the feed fills it, and events become actions.

import { actions, markRead } from "./actions.js";
import { drafts } from "./conversations.js";
import { h, patchChildren } from "./dom.js";
import { follow } from "./feed.js";
import { explain, Refusal, signIn, signOut } from "./relay.js";
import { currentRoute, href, varied } from "./route.js";
import { door, page, viewOf, views } from "./shell.js";

const toastTime = 6000;
const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {{route: Route, overview: Overview, receivedAt: number} | undefined} */
let shown;
/** @type {unknown} why the feed has stopped, if it has */
let failure;
/** @type {{text: string, tone: Tone, until: number} | undefined} */
let toast;
/** @type {unknown} why a link did not sign this browser in */
let linkFailure;
let following = new AbortController();
let acting = false;

/** @param {unknown} error */
const isSignedOut = (error) => error instanceof Refusal && error.status === 401;

function signInDoor() {
  const cause = isSignedOut(linkFailure) ? "That link has been used, or has expired." : linkFailure ? `That link did not work. ${explain(linkFailure)}` : "";
  return door("Sign in", `${cause} Run this on the relay's machine, and open the link that it prints.`, "agentchat relay dashboard");
}

function content() {
  if (isSignedOut(failure)) return signInDoor();
  if (!shown && failure instanceof Refusal) return door("The relay refuses this page", `${explain(failure)} Trying again.`);
  if (!shown) return Boolean(failure) && door("The relay does not answer", "Trying again. If it has stopped, start it with:", "agentchat relay serve");
  // Time stands still while the relay is lost, since what counts down may no longer be there.
  const now = Date.parse(shown.overview.now) + (failure ? 0 : Date.now() - shown.receivedAt);
  return page({ ...shown, now }, Boolean(failure), toast && toast.until > Date.now() ? toast : undefined);
}

function draw() {
  patchChildren(app, h("div", {}, content()));
  document.title = `${viewOf(currentRoute()).title} · agentchat`;
}

/**
 * @param {string} text
 * @param {Tone} tone
 */
function tell(text, tone) {
  toast = { text, tone, until: Date.now() + toastTime };
  draw();
}

/** @param {unknown} error */
function fail(error) {
  if (error instanceof Refusal && error.status === 400) {
    tell(explain(error), "bad");
    location.replace(href(currentRoute().view));
    return;
  }
  // Nothing of an ended session stays behind, to be shown as the last word when the relay is next lost.
  if (isSignedOut(error)) {
    shown = undefined;
    drafts.clear();
  }
  failure = error;
  draw();
}

async function open() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", href("team"));
    linkFailure = await signIn(code).catch((/** @type {unknown} */ error) => error);
  }
  // Only now, since whatever began to follow during the sign-in had no session.
  following.abort();
  const { signal } = following = new AbortController();
  // A browser has few connections to give a host, and a tab that nobody sees needs none.
  if (document.hidden && shown) return;
  const route = { ...currentRoute(), view: viewOf(currentRoute()).name };
  const query = new URLSearchParams({ ...Object.fromEntries(route.params), parts: viewOf(route).parts });
  await follow(query, signal, (overview) => {
    if (shown && (shown.route.view !== route.view || shown.route.params.get("page") !== route.params.get("page"))) scrollTo(0, 0);
    [shown, failure, linkFailure] = [{ route, overview, receivedAt: Date.now() }, undefined, undefined];
    draw();
    if (!document.hidden) markRead().catch((/** @type {unknown} */ error) => tell(explain(error), "bad"));
  }, fail);
}

/** @param {HTMLElement} element */
async function act(element) {
  const name = element.dataset.action;
  if (!name || acting) return;
  acting = true;
  try {
    const result = await (name === "signOut" ? signOut() : actions[name](element));
    if (result) tell(result, "");
    void open();
  } catch (error) {
    tell(explain(error), "bad");
  } finally {
    acting = false;
  }
}

app.addEventListener("click", ({ target, detail }) => {
  // The second click of a double one could land on the next request's button.
  if (target instanceof HTMLButtonElement && detail < 2) void act(target);
});

app.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) void act(event.target);
});

app.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) drafts.set(target.form?.dataset.key ?? "", target.value);
  if (target instanceof HTMLInputElement && target.dataset.param) location.replace(varied(currentRoute(), { [target.dataset.param]: target.value }));
});

addEventListener("keydown", ({ target, key, ctrlKey, metaKey, altKey }) => {
  const typing = target instanceof Element && target.matches("input, textarea, select");
  if (key === "Enter" && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement) target.form?.requestSubmit();
  const view = views[Number(key) - 1];
  if (view && !typing && !ctrlKey && !metaKey && !altKey) location.hash = href(view.name);
});

addEventListener("hashchange", open);
document.addEventListener("visibilitychange", open);
setInterval(() => document.hidden || draw(), 1000);
void open();
