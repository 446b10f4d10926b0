// Keeps the reader's place in the page's one scrolling log: at its end, or else at the line that they are on.

const slack = 24;

const log = () => document.querySelector(".scroll");

export function atEnd() {
  const box = log();
  return !box || box.scrollHeight - box.scrollTop - box.clientHeight < slack;
}

export function scrollToEnd() {
  const box = log();
  if (box) box.scrollTop = box.scrollHeight;
}

/** @param {() => void} update */
export function keepingPlace(update) {
  const [box, following] = [log(), atEnd()];
  /** @param {Element} line */
  const offset = (line) => line.getBoundingClientRect().bottom - (box?.getBoundingClientRect().top ?? 0);
  const line = following ? undefined : [...box?.querySelectorAll("li[data-key]") ?? []].find((one) => offset(one) > 0);
  const before = line ? offset(line) : 0;
  update();
  if (!box || !line?.isConnected) scrollToEnd();
  else if (Math.abs(offset(line) - before) >= 1) box.scrollTop += offset(line) - before;
}
