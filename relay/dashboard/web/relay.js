// Requests to the relay, and this browser's session with it.

// The session's cookie counts only together with this token, which no other origin can read or send.
const tokenKey = `agentchat token ${location.pathname}`;
const answerTime = 10_000;
const insistFor = 30_000;

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The relay's refusal of a request. Its message names the cause and the fix. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{code: string, message: string}} body
   */
  constructor(status, { code, message }) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** A change that may or may not have been made. */
export class Unsettled extends Error {}

/**
 * @template [Answer=unknown]
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, id?: string, signal?: AbortSignal, wait?: number}} [options] `wait` is how long the relay may hold the request
 * @returns {Promise<Answer>}
 */
export async function call(method, path, { body, id = "", signal, wait = 0 } = {}) {
  const timeout = AbortSignal.timeout(wait + answerTime);
  const response = await fetch(`dashboard/api/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-Dashboard-Token": localStorage.getItem(tokenKey) ?? "", "Idempotency-Key": id },
    body: body && JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

/**
 * Whether the relay has surely not done what it was asked.
 * @param {unknown} error
 */
const isFinal = (error) => error instanceof Refusal && error.status < 500 && error.code !== "IDEMPOTENT_IN_PROGRESS";

/**
 * Makes a change, and asks again while it is not known what came of it. By its id, the relay makes it once.
 * @template [Answer=unknown]
 * @param {string} method
 * @param {string} path
 * @param {object} body
 * @param {string} id
 * @returns {Promise<Answer>}
 */
export async function insist(method, path, body, id) {
  for (const deadline = Date.now() + insistFor; ; await sleep(1000)) {
    try {
      return await call(method, path, { body, id });
    } catch (error) {
      if (isFinal(error)) throw error;
      if (Date.now() > deadline) throw new Unsettled(explain(error));
    }
  }
}

/** @param {unknown} error */
export const isSignedOut = (error) => error instanceof Refusal && error.status === 401;

/** @param {string} code from a sign-in link */
export async function signIn(code) {
  /** @type {{token: string}} */
  const session = await call("POST", "session", { body: { code } });
  localStorage.setItem(tokenKey, session.token);
}

export async function signOut() {
  await call("DELETE", "session");
  localStorage.removeItem(tokenKey);
}

/** @param {unknown} error */
export function explain(error) {
  if (error instanceof Unsettled) return `${error.message} It is not known whether that was done. Repeating it is safe.`;
  const text = error instanceof Refusal ? error.message : "the relay did not answer";
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}
