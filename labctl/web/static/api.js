// Requests to the daemon. The session is a cookie, and the extra header proves that a request is this page's.

export const BASE = "api/v1";
export const session = { caller: null, ended: () => {} };

export function may(role) {
  const roles = ["viewer", "operator", "admin"];
  return roles.indexOf(session.caller.role) >= roles.indexOf(role);
}

export async function call(method, route, body, headers = {}) {
  const isFile = body instanceof Blob;
  const response = await fetch(BASE + route, {
    method,
    headers: { "X-Requested-With": "labctl", ...(isFile ? {} : { "Content-Type": "application/json" }), ...headers },
    body: isFile || body === undefined ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The daemon cannot be reached.");
  });
  if (response.status === 401 && session.caller) session.ended();
  const answer = response.status === 204 ? null : await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `The daemon answered ${response.status}.`);
  return answer;
}

export const get = (route) => call("GET", route);
export const post = (route, body = {}, headers = {}) => call("POST", route, body, headers);
