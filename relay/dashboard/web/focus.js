// Keeps the keyboard's place when what had the focus goes away.

import { isField } from "./dom.js";

/** A field has gone while it had the focus, so the next keys were probably meant for it. */
let interrupted = false;

/** @param {() => void} update */
export function keepingFocus(update) {
  const focused = document.activeElement;
  const around = [...document.querySelectorAll("[tabindex]")].filter((element) => element.contains(focused));
  update();
  if (!focused || focused.isConnected) return;
  const heir = around.findLast((element) => element.isConnected) ?? document.querySelector("main");
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  interrupted = isField(focused);
}

/** Whether a key that is pressed now is text, and no shortcut. */
export const typing = () => interrupted || isField(document.activeElement);

addEventListener("pointerdown", () => { interrupted = false; });
addEventListener("keydown", ({ key }) => { interrupted &&= key !== "Tab" && key !== "Escape"; });
