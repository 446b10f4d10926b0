// Builds elements, and brings the page in line with them. Strings only ever become text or attributes.

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

// Control characters, and the overrides that could make one path read as another.
const deceptive = /(?![\n\r\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/**
 * @param {Element} element
 * @param {string[]} classes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, classes, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  if (classes.some(Boolean)) element.classList.add(...classes.filter(Boolean));
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child).replace(deceptive, "\ufffd"));
  };
  add(children);
  if (isField(element)) element.value = String(attributes.value ?? "");
  return element;
}

/** @param {unknown} node */
export const isField = (node) => node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement || node instanceof HTMLSelectElement;

/** Asks for the page to be drawn again, because something that it shows has changed. */
export const redraw = () => void dispatchEvent(new Event("redraw"));

/**
 * @param {string} selector a tag and its classes, like "p.muted"
 * @param {Attributes} [attributes] `data-key` keeps an element's identity as its siblings come and go
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

/** @type {typeof h} */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

/** @param {Node} node */
const identity = (node) => node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}` : node.nodeName;

/**
 * Changes only what differs, so that focus, selection and scrolling survive an update.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function patchChildren(shown, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of shown.childNodes) spare.set(identity(node), [...spare.get(identity(node)) ?? [], node]);
  const nodes = [...wanted.childNodes].map((node) => {
    const match = spare.get(identity(node))?.shift();
    if (match) patch(match, node);
    return match ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let position = shown.firstChild;
  for (const node of nodes) {
    // A node that is moved loses the focus, so the others go round the one that has it.
    if (node === position || node.contains(document.activeElement)) position = node.nextSibling;
    else shown.insertBefore(node, position);
  }
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element && wanted instanceof Element)) {
    shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
  const value = wanted.getAttribute("value") ?? "";
  if (isField(shown) && shown.value !== value) shown.value = value;
}
