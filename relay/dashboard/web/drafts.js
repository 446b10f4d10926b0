// What has been typed into each form and not yet sent. It outlives a look at another view, and a reload of the tab.

/** @typedef {Record<string, string>} Fields */
/** @typedef {{fields: Fields, request?: {content: string, id: string}}} Draft */

const storageKey = `agentchat drafts ${location.pathname}`;

/** @type {Map<string, Draft>} */
const drafts = new Map(JSON.parse(sessionStorage.getItem(storageKey) ?? "[]"));
/** @type {{from: string, to: string} | undefined} */
let bequest;

function save() {
  for (const [form, draft] of drafts) {
    if (Object.keys(draft.fields).length === 0 && !draft.request) drafts.delete(form);
  }
  sessionStorage.setItem(storageKey, JSON.stringify([...drafts]));
}

/**
 * @param {string} form
 * @param {(draft: Draft) => void} change
 */
function update(form, change) {
  const draft = drafts.get(form) ?? { fields: {} };
  change(draft);
  drafts.set(form, draft);
  save();
}

/**
 * The fields of a form that have been changed.
 * @param {string} form
 * @returns {Partial<Fields>}
 */
export const typed = (form) => drafts.get(form)?.fields ?? {};

/**
 * @param {string} form
 * @param {string} name
 * @param {string} value
 */
export const type = (form, name, value) => update(form, (draft) => { draft.fields[name] = value; });

export const newID = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * The same content keeps its id until the relay has answered, so that sending it again does it once.
 * @param {string} form
 * @param {string} content
 */
export function requestID(form, content) {
  const earlier = drafts.get(form)?.request;
  const request = earlier?.content === content ? earlier : { content, id: newID() };
  update(form, (draft) => { draft.request = request; });
  return request.id;
}

/**
 * Notes the relay's answer, and forgets the fields that it took. What was added to a message meanwhile stays.
 * @param {string} form
 * @param {Fields} taken
 */
export const answered = (form, taken) => update(form, (draft) => {
  delete draft.request;
  for (const [name, value] of Object.entries(taken)) {
    if (draft.fields[name] === value) delete draft.fields[name];
    else if (name === "text" && draft.fields.text?.startsWith(value)) draft.fields.text = draft.fields.text.slice(value.length);
  }
});

/**
 * Has a form's text follow the writer to the form that is about to replace it.
 * @param {string} from
 * @param {string} to
 */
export const bequeath = (from, to) => { bequest = from === to ? undefined : { from, to }; };

/** @param {string} form that is being drawn */
export function inherit(form) {
  if (bequest?.to !== form) return;
  const { text } = typed(bequest.from);
  drafts.delete(bequest.from);
  bequest = undefined;
  type(form, "text", (typed(form).text ?? "") + (text ?? ""));
}

export function forgetDrafts() {
  drafts.clear();
  save();
}
