// The frame around every page: the RF state, the stop button, the event stream and the router.

import { BASE, call, get, may, post, session } from "./api.js";
import { button, complain, fill, h, link, refill } from "./dom.js";
import { when } from "./format.js";
import { adminPage } from "./pages/admin.js";
import { benchPage } from "./pages/bench.js";
import { campaignPage } from "./pages/campaign.js";
import { comparePage } from "./pages/compare.js";
import { brand, loginPage } from "./pages/login.js";
import { modelsPage } from "./pages/models.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { schedulesPage } from "./pages/schedules.js";

const PAGES = [
  ["", "Bench", "viewer", benchPage],
  ["runs", "Runs", "viewer", (id) => (id ? runPage(id) : runsPage())],
  ["new", "New campaign", "operator", campaignPage],
  ["schedules", "Schedules", "viewer", schedulesPage],
  ["models", "Models", "viewer", modelsPage],
  ["compare", "Compare", "viewer", comparePage],
  ["admin", "Admin", "admin", adminPage],
];
const RF = { off: "RF off", live: "RF live", unconfirmed: "RF may be on" };
// The daemon repeats its state every 3 s, so after this long it is not known.
const SILENCE_MS = 8000;

const [nav, rf, banners, main] = [h("nav"), h("span", { role: "status" }), h("div.banners"), h("main")];
let [page, live, stream, heardAt, missed] = [null, null, null, 0, []];

function showState() {
  const bench = live?.bench;
  const [style, text] = !live ? ["unconfirmed", "RF unknown"] : bench ? [bench.rf, RF[bench.rf]] : ["none", "No bench"];
  Object.assign(rf, { className: `rf ${style}`, textContent: bench?.own_simulator ? `${text} · simulated` : text });
  const banner = (kind, words, action) => h(`div.notice${kind}`, h("span.grow", words), may("operator") && action);
  refill(banners, [Boolean(live || !heardAt), bench?.stopped_at, bench?.hold, bench?.alarm, bench?.holding, bench?.held, bench?.quiet, bench?.problems], () => [
    !live && heardAt > 0 && banner(".bad", "The daemon does not answer, so the state of the RF is not known."),
    bench?.problems.map((problem) => banner(".bad", `RF is not confirmed off: ${problem}`)),
    bench?.stopped_at && banner(".bad", ["Emergency stop, latched since ", when(bench.stopped_at), ". Re-arming lets queued runs start."], button("Re-arm", () => post("/bench/rearm"))),
    bench?.hold && banner("", `No queued run starts, because ${bench.hold}.`, button("Release", () => call("DELETE", "/bench/hold"))),
    bench?.alarm && banner(".bad", `No queued run starts, because ${bench.alarm}.`, button("Let them start", () => call("DELETE", "/bench/alarm"))),
    bench?.holding && banner("", `Manual mode is holding ${bench.holding}.`),
    bench?.held && !bench.hold && !bench.alarm && !bench.stopped_at && banner("", `No queued run starts, because ${bench.held}.`),
    bench?.quiet && banner("", "These are the bench's quiet hours, so scheduled runs wait."),
  ]);
}

const tell = (handler, news) => Promise.resolve(page?.[handler]?.(news)).catch(complain);

/** A hidden tab lets go, since a browser allows only six connections to a host and the stop button needs one. */
function listen() {
  const after = stream?.lastId === undefined ? "" : `?after=${stream.lastId}`;
  stream?.close();
  if (document.hidden || !session.caller) return;
  stream = Object.assign(new EventSource(`${BASE}/events${after}`), { lastId: stream?.lastId });
  stream.addEventListener("live", (message) => {
    [live, heardAt, stream.lastId] = [JSON.parse(message.data), Date.now(), message.lastEventId];
    showState();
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
  showState();
}

async function revive() {
  if (!session.caller || document.hidden || Date.now() - heardAt < SILENCE_MS) return;
  lose();
  const caller = await get("/session").catch(() => undefined);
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

async function stop() {
  const { problems } = await post("/bench/stop").catch((error) => {
    throw new Error(`RF MAY STILL BE ON: the stop was not confirmed. ${error.message} Run "labctl stop" on the bench's computer, or switch its instruments off.`);
  });
  if (problems.length) throw new Error(`RF MAY STILL BE ON: ${problems.join("; ")}`);
}

function enter(caller) {
  [session.caller, banners.shows] = [caller, null];
  listen();
  if (!caller) return fill(document.body, loginPage(enter));
  const onclick = (event) => (event.preventDefault(), call("DELETE", "/session").then(() => enter(null), complain));
  const who = h("span.who", `${caller.name} · ${caller.role}`, h("a", { href: "#/", onclick }, "Log out"));
  // Never disabled, so that it can be pressed again.
  const stopButton = h("button.stop", { onclick: () => stop().catch(complain) }, "STOP");
  fill(document.body, h("header.top", brand(), nav, who, rf, stopButton), banners, fill(main));
  showState();
  return route();
}

session.ended = () => enter(null);
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => (session.caller && lose(), listen()));
setInterval(revive, SILENCE_MS / 4);
get("/session").then(enter, complain);
