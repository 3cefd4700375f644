// Requests to the daemon. The session is a cookie, and the extra header proves that a request is this page's.

export const BASE = "api/v1";
export const session = { caller: null, ended: () => {} };

// A browser has six connections to a host. The event stream takes one, and two are kept for turning RF off.
const AT_ONCE = 3;
// Other tabs and windows share those six, so they too give way.
const otherTabs = new BroadcastChannel("labctl");
const GIVE_WAY_MS = 1000;
const waiting = [];
let [busy, givingWay, pausedUntil] = [0, new AbortController(), 0];

export function may(role) {
  const roles = ["viewer", "operator", "admin"];
  return roles.indexOf(session.caller.role) >= roles.indexOf(role);
}

/** Sends at once. Gives the body as a Blob if `asBlob`, and otherwise as JSON. */
async function send(method, route, { body, headers = {}, signal, asBlob = false }) {
  const isFile = body instanceof Blob;
  const response = await fetch(BASE + route, {
    method,
    signal,
    headers: { "X-Requested-With": "labctl", ...(isFile ? {} : { "Content-Type": "application/json" }), ...headers },
    body: isFile || body === undefined ? body : JSON.stringify(body),
  }).catch(() => {
    signal?.throwIfAborted();
    throw new Error("The daemon cannot be reached.");
  });
  if (response.status === 401 && session.caller) session.ended();
  if (response.ok && asBlob) return response.blob();
  const answer = response.status === 204 ? null : await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response.ok) throw new Error(answer?.detail ?? `The daemon answered ${response.status}.`);
  return answer;
}

async function inTurn(request) {
  if (busy < AT_ONCE) busy += 1;
  else await new Promise((start) => waiting.push(start));
  try {
    return await request();
  } finally {
    if (waiting.length) waiting.shift()();
    else busy -= 1;
  }
}

/** A read that has had to give way is asked again. */
function read(route, signal, asBlob) {
  return inTurn(async () => {
    for (;;) {
      if (performance.now() < pausedUntil) await new Promise((resume) => setTimeout(resume, pausedUntil - performance.now()));
      const wayGiven = givingWay.signal;
      try {
        return await send("GET", route, { signal: AbortSignal.any(signal ? [signal, wayGiven] : [wayGiven]), asBlob });
      } catch (error) {
        if (signal?.aborted || !wayGiven.aborted) throw error;
      }
    }
  });
}

function giveWay() {
  pausedUntil = performance.now() + GIVE_WAY_MS;
  givingWay.abort();
  givingWay = new AbortController();
}
otherTabs.onmessage = giveWay;

export const urgently = (method, route, signal) => send(method, route, { signal });

/** For whatever turns RF off: every read lets go of its connection first. */
export function halt(route) {
  giveWay();
  otherTabs.postMessage("give way");
  return urgently("POST", route);
}

export const call = (method, route, body, headers = {}) => inTurn(() => send(method, route, { body, headers }));
export const get = (route, signal) => read(route, signal, false);
export const post = (route, body = {}, headers = {}) => call("POST", route, body, headers);

/** An image's `src`. One that the browser fetched for itself would not wait its turn. */
export async function imageSource(route, signal) {
  const reader = new FileReader();
  reader.readAsDataURL(await read(route, signal, true));
  await new Promise((resolve) => (reader.onloadend = resolve));
  return reader.result;
}
