// The frame around every page: the event stream and the router.

import { BASE, call, may, session, urgently } from "./api.js";
import { complain, fill, h, link } from "./dom.js";
import { adminPage } from "./pages/admin.js";
import { benchPage } from "./pages/bench.js";
import { campaignPage } from "./pages/campaign.js";
import { comparePage } from "./pages/compare.js";
import { brand, loginPage } from "./pages/login.js";
import { modelsPage } from "./pages/models.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { schedulesPage } from "./pages/schedules.js";
import { banners, rfLamp, showRf, stopButton, stopNotices } from "./rf_bar.js";

const PAGES = [
  ["", "Bench", "viewer", benchPage],
  ["runs", "Runs", "viewer", (id) => (id ? runPage(id) : runsPage())],
  ["new", "New campaign", "operator", campaignPage],
  ["schedules", "Schedules", "viewer", schedulesPage],
  ["models", "Models", "viewer", modelsPage],
  ["compare", "Compare", "viewer", comparePage],
  ["admin", "Admin", "admin", adminPage],
];
// The daemon repeats its state every 3 s, so after this long its stream is taken for dead.
const SILENCE_MS = 8000;

const [nav, main] = [h("nav"), h("main")];
let [page, live, stream, heardAt, missed] = [null, null, null, 0, []];

const tell = (handler, news) => Promise.resolve(page?.[handler]?.(news)).catch(complain);

/** A hidden tab lets go, since a browser allows only six connections to a host and the stop button needs one. */
function listen() {
  const after = stream?.lastId === undefined ? "" : `?after=${stream.lastId}`;
  stream?.close();
  if (document.hidden || !session.caller) return;
  stream = Object.assign(new EventSource(`${BASE}/events${after}`), { lastId: stream?.lastId });
  stream.addEventListener("live", (message) => {
    [live, heardAt, stream.lastId] = [JSON.parse(message.data), Date.now(), message.lastEventId];
    showRf(live);
    tell("onLive", live);
  });
  stream.addEventListener("event", (message) => {
    stream.lastId = message.lastEventId;
    (page ? tell : (_, event) => missed.push(event))("onEvent", JSON.parse(message.data));
  });
  stream.onerror = lose;
}

function lose() {
  live = null;
  showRf(null);
}

async function revive() {
  if (!session.caller || document.hidden || Date.now() - heardAt < SILENCE_MS) return;
  lose();
  const caller = await urgently("GET", "/session", AbortSignal.timeout(SILENCE_MS / 4)).catch(() => undefined);
  if (caller === null) session.ended();
  else if (caller) listen();
}

async function route() {
  if (!session.caller) return;
  const [hash, [name = "", ...rest]] = [location.hash, location.hash.split("/").slice(1)];
  const allowed = PAGES.filter(([, , role]) => may(role));
  const [, title, , open] = allowed.find(([path]) => path === name) ?? PAGES[0];
  fill(nav, allowed.map(([path, text]) => link(`#/${path}`, text, text === title ? ".here" : "")));
  [document.title, page, missed] = [`${title} · labctl`, null, []];
  const opened = await open(...rest.filter((part) => /^\d+$/.test(part))).catch((error) => ({ element: h("p.notice.bad", error.message) }));
  if (hash !== location.hash) return;
  fill(main, (page = opened).element);
  for (const event of missed.splice(0)) tell("onEvent", event);
  if (live) tell("onLive", live);
}

function enter(caller) {
  session.caller = caller;
  listen();
  if (!caller) return fill(document.body, loginPage(enter));
  const onclick = (event) => (event.preventDefault(), call("DELETE", "/session").then(() => enter(null), complain));
  const who = h("span.who", `${caller.name} · ${caller.role}`, h("a", { href: "#/", onclick }, "Log out"));
  fill(document.body, h("div.pinned", h("header.top", brand(), nav, who, rfLamp, stopButton), stopNotices), banners, fill(main));
  showRf(null);
  return route();
}

/** The first click of two can change the page, and the second must not then press whatever has moved under it. */
function dropStrayClicks() {
  let first = null;
  addEventListener("click", (event) => {
    const pressed = event.target.closest("button");
    if (event.detail <= 1) first = pressed;
    else if (pressed && pressed !== first && pressed !== stopButton) {
      event.stopPropagation();
      event.preventDefault();
    }
  }, { capture: true });
}

dropStrayClicks();
session.ended = () => enter(null);
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => (session.caller && lose(), listen()));
setInterval(revive, SILENCE_MS / 4);
urgently("GET", "/session").then(enter, complain);
