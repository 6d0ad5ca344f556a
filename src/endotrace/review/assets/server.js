// Addresses are relative, so each carries the page's token.

const UNREACHABLE = "endotrace does not answer. If it has stopped, run the same command again " +
  "and open the new address: all that was saved is still there";
const REFUSED = 422;

export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    /** The request was understood and turned down, so trying again would not help. */
    this.refused = status === REFUSED;
  }
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new ServerError(UNREACHABLE);
  if (!response.ok) throw new ServerError(answer.error, response.status);
  return answer;
}

export const get = (path) => ask(path);
export const post = (path, body = {}) => ask(path, { method: "POST", body: JSON.stringify(body) });
