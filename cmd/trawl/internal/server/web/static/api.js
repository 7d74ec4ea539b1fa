// The REST API. Paths are relative, so that a proxy may put the server under a prefix.

// Problem is the server's refusal. One with no status is a failure to reach it.
export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    Object.assign(this, document);
  }
}

// connection has the event "unauthorized" when the session has ended, whichever call finds that out.
export const connection = new EventTarget();

const second = 1000;
// A call that crawls, or compares two runs, may take minutes.
const isSlow = path => /^v1\/(try|preview|learn|repair)$|\/changes\?/.test(path);

// An integer too large for a Number keeps its digits.
const exact = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

export const parseJSON = text => JSON.parse(text, exact);

// call can be cancelled with a signal. It then throws the signal's reason.
export async function call(method, path, body, {headers, signal} = {}) {
  const timeout = AbortSignal.timeout((isSlow(path) ? 330 : 30) * second);
  let response, text;
  try {
    response = await fetch(path, {method, headers, body: body && JSON.stringify(body), signal: AbortSignal.any([timeout, signal ?? timeout])});
    text = await response.text();
  } catch {
    signal?.throwIfAborted();
    throw new Problem({detail: 'The server cannot be reached.'});
  }
  if (response.ok) return text && parseJSON(text);
  if (response.status === 401 && path !== 'v1/session') connection.dispatchEvent(new Event('unauthorized'));
  const ours = response.headers.get('Content-Type') === 'application/problem+json';
  throw new Problem(ours ? JSON.parse(text) : {detail: `The server cannot be reached: HTTP ${response.status}.`});
}

// toQuery leaves out the empty values.
export const toQuery = values => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export const get = (path, query) => call('GET', query ? `${path}?${toQuery(query)}` : path);

// latestOnly returns a function that posts, and cancels its own earlier call. A cancelled call
// never settles, so its caller does nothing more.
export function latestOnly() {
  let current;
  const post = (path, body) => {
    post.cancel();
    const {signal} = current = new AbortController();
    return call('POST', path, body, {signal}).catch(problem => signal.aborted ? new Promise(() => {}) : Promise.reject(problem));
  };
  post.cancel = () => current?.abort();
  return post;
}

export const jobPath = name => `v1/jobs/${encodeURIComponent(name)}`;
export const schedulePath = name => `v1/schedules/${encodeURIComponent(name)}`;
