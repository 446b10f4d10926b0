// Wires the page together: the address picks a view, the feed fills it, and events become actions.

import { act } from "./actions.js";
import { h, isField, patchChildren } from "./dom.js";
import { forgetDrafts, type } from "./drafts.js";
import { follow, takePulse } from "./feed.js";
import { keepingFocus, typing } from "./focus.js";
import { explain, isSignedOut, Refusal, signIn } from "./relay.js";
import { currentRoute, href, previousPage, varied } from "./route.js";
import { atEnd, keepingPlace } from "./scroll.js";
import { door, page, viewOf, views } from "./shell.js";
import { markRead } from "./thread.js";

const toastTime = 6000;
// A sign-in link often opens in another tab, so this is kept for the whole browser.
const wantedKey = `agentchat wanted ${location.pathname}`;
const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {{route: Route, overview: Overview, receivedAt: number} | undefined} */
let shown;
/** @type {unknown} why the feed has stopped, if it has */
let failure;
/** @type {Pulse & {heardAt: number, missing: boolean}} */
const pulse = { data: "", heardAt: 0, missing: false };
/** @type {Toast & {until: number} | undefined} */
let toast;
/** @type {unknown} why a link did not sign this browser in */
let linkFailure;
let following = new AbortController();
let wasAtEnd = true;

function signInDoor() {
  const cause = isSignedOut(linkFailure) ? "That link has been used, or has expired." : linkFailure ? `That link did not work. ${explain(linkFailure)}` : "";
  return door("Sign in", `${cause} Run this on the relay's machine, with the relay's --data if it has one, and open the link that it prints.`, "agentchat relay dashboard");
}

function content() {
  if (isSignedOut(failure)) return signInDoor();
  if (!shown && failure instanceof Refusal) return door("The relay refuses this page", `${explain(failure)} Trying again.`);
  const lost = Boolean(failure) || pulse.missing;
  if (!shown) return lost && door("The relay does not answer", "Trying again. If it has stopped, start it with:", "agentchat relay serve");
  // Time stands still while the relay is lost, since what counts down may no longer be there.
  const now = Date.parse(shown.overview.now) + Math.max((lost ? pulse.heardAt : Date.now()) - shown.receivedAt, 0);
  return page({ ...shown, now, data: pulse.data }, lost, toast && toast.until > Date.now() ? toast : undefined);
}

function draw() {
  keepingFocus(() => keepingPlace(() => patchChildren(app, h("div", {}, content()))));
  document.title = `${viewOf(currentRoute()).title} · agentchat`;
}

/** @param {Toast} news */
function tell(news) {
  toast = { ...news, until: news.lasting ? Infinity : Date.now() + toastTime };
}

/** @param {unknown} error */
function fail(error) {
  if (error instanceof Refusal && error.status === 400) {
    tell({ text: explain(error), tone: "bad" });
    location.replace(href(currentRoute().view));
    return;
  }
  if (isSignedOut(error)) {
    if (!shown && currentRoute().view) localStorage.setItem(wantedKey, location.hash);
    // Nothing of an ended session stays behind, to be shown as the last word when the relay is next lost.
    shown = undefined;
    forgetDrafts();
  }
  failure = error;
  draw();
}

/** @param {Route} route */
const placeOf = ({ view, params }) => [view, params.get("page"), params.get("run"), params.get("ticket")].join();

/**
 * @param {Route} route
 * @param {Overview} overview
 */
function accept(route, overview) {
  const view = viewOf(route);
  const better = route.params.has("page") && view.listed?.(overview)?.length === 0 ? previousPage(route) : view.redirect?.(route, overview);
  if (better) {
    location.replace(better);
    return;
  }
  if (shown && placeOf(shown.route) !== placeOf(route)) scrollTo(0, 0);
  shown = { route, overview, receivedAt: Date.now() };
  failure = linkFailure = undefined;
  draw();
  markRead();
}

/** @param {Pulse | undefined} heard */
function notePulse(heard) {
  const before = [pulse.data, pulse.missing].join();
  Object.assign(pulse, heard ? { ...heard, heardAt: Date.now(), missing: false } : { missing: true });
  if ([pulse.data, pulse.missing].join() !== before) draw();
}

async function open() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", localStorage.getItem(wantedKey) ?? href("team"));
    linkFailure = await signIn(code).catch((/** @type {unknown} */ error) => error);
    localStorage.removeItem(wantedKey);
  }
  // Only now, since whatever began to follow during the sign-in had no session.
  following.abort();
  const { signal } = following = new AbortController();
  // A browser has few connections to give a host, and a tab that nobody sees needs none.
  if (document.hidden && shown) return;
  const route = { ...currentRoute(), view: viewOf(currentRoute()).name };
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const query = new URLSearchParams({ ...Object.fromEntries(route.params), parts: viewOf(route).parts, zone });
  query.delete("trail");
  void takePulse(signal, notePulse);
  await follow(query, signal, (overview) => accept(route, overview), fail);
}

/** @param {HTMLElement} control */
async function perform(control) {
  if (!control.dataset.action) return;
  if (toast?.lasting) toast = undefined;
  const news = await act(control);
  if (news) tell(news);
  draw();
  void open();
}

app.addEventListener("click", ({ target, detail }) => {
  // The second click of a double one could land on the next request's button.
  if (target instanceof HTMLButtonElement && detail < 2) void perform(target);
});

app.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) void perform(event.target);
});

app.addEventListener("input", ({ target }) => {
  if (!isField(target)) return;
  if (target.dataset.param) location.replace(varied(currentRoute(), { [target.dataset.param]: target.value }));
  else type(target.form?.dataset.draft ?? "", target.name, target.value);
  draw();
});

app.addEventListener("scroll", () => {
  if (atEnd() === wasAtEnd) return;
  wasAtEnd = atEnd();
  draw();
  markRead();
}, { capture: true });

addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey, altKey, shiftKey } = event;
  /** @param {string} selector */
  const click = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.click();
  if (target instanceof HTMLTextAreaElement && key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
  if (target instanceof HTMLTextAreaElement && key === "Tab" && !shiftKey && target.form?.querySelector(".mentions")) {
    event.preventDefault();
    click(".mentions button");
  }
  if (typing() || ctrlKey || metaKey || altKey) return;
  if (key === "]" || key === "[") click(key === "]" ? "a[rel=next]" : "a[rel=prev]");
  const view = views[Number(key) - 1];
  if (view) location.hash = href(view.name);
});

addEventListener("redraw", draw);
addEventListener("hashchange", open);
document.addEventListener("visibilitychange", open);
setInterval(() => document.hidden || draw(), 1000);
void open();
