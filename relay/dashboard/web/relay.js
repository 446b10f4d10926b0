// Requests to the relay, and this browser's session with it.

// The session's cookie counts only together with this token, which no other origin can read or send.
const tokenKey = `agentchat token ${location.pathname}`;
const answerTime = 10_000;

/** The relay's refusal of a request. Its message names the cause and the fix. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template [Answer=unknown]
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, signal?: AbortSignal, wait?: number}} [options] `wait` is how long the relay may hold the request
 * @returns {Promise<Answer>}
 */
export async function call(method, path, { body, signal, wait = 0 } = {}) {
  const timeout = AbortSignal.timeout(wait + answerTime);
  const response = await fetch(`dashboard/api/${path}`, {
    method,
    headers: { "Content-Type": "application/json", "X-Dashboard-Token": localStorage.getItem(tokenKey) ?? "" },
    body: body && JSON.stringify(body),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.message);
  return answer;
}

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
  const text = error instanceof Refusal ? error.message : "the relay did not answer; try again";
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}
