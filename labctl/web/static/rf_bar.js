// What every page shows of the RF: its state, the stop button, and what holds the queue.

import { halt, may, session, urgently } from "./api.js";
import { button, fill, h, refill } from "./dom.js";
import { when } from "./format.js";

const WORDS = { off: "RF off", live: "RF live", on: "RF on", unconfirmed: "RF may be on", unknown: "RF unknown" };
// As in the daemon, a reading counts for this long. The page keeps its own time, since the daemon may freeze.
const READING_LASTS_MS = 2500;
const STOP_IS_LATE_MS = 1500;
// Nobody reads a question this quickly, so an earlier click was meant for something else.
const READING_MS = 600;
const BY_HAND = `Run "labctl stop" on the bench's computer, or switch its instruments off.`;

export const rfLamp = h("span", { role: "status" });
export const banners = h("div.banners");
// Never disabled, so that it can be pressed again.
export const stopButton = h("button.stop", { onclick: stop }, "STOP");
const [stopProgress, latchNotice] = [h("div", { role: "alert" }), h("div")];
/** These stay on screen with the button, wherever the page is scrolled. */
export const stopNotices = [stopProgress, latchNotice];

let [heard, expiry, presses, wasLatched, wasOff] = [false, null, 0, false, false];

const notice = (style, words, action) => h(`div.notice${style}`, h("span.grow", words), may("operator") && action);
const tellOfStop = (style, words) => fill(stopProgress, h(`div.notice${style}`, h("b", words)));

async function stop() {
  const mine = ++presses;
  const tell = (style, words) => mine === presses && tellOfStop(style, words);
  tell("", "Stopping…");
  const late = setTimeout(() => tell(".bad", `RF MAY STILL BE ON: the stop has not been confirmed yet. ${BY_HAND}`), STOP_IS_LATE_MS);
  try {
    const { problems, confirmed_off: confirmed } = await halt("/bench/stop");
    if (problems.length) tell(".bad", `RF MAY STILL BE ON: ${problems.join("; ")}`);
    else tell(".good", Object.keys(confirmed).length ? "Stopped. Every emitter read back as off." : "Stopped. There is no bench.");
  } catch (error) {
    tell(".bad", `RF MAY STILL BE ON: the stop was not confirmed. ${error.message} ${BY_HAND}`);
  } finally {
    clearTimeout(late);
  }
}

/** A button that lets RF come on, and so asks first. The question is no dialogue, which would cover the stop button. */
function asking(label, question, route) {
  const holder = h("div.row");
  const offer = () => fill(holder, button(label, ask));
  function ask() {
    const yes = Object.assign(button("Yes, let runs start", () => urgently("DELETE", route), ".primary"), { disabled: true });
    setTimeout(() => (yes.disabled = false), READING_MS);
    fill(holder, h("b", question), yes, button("No", offer));
  }
  return offer();
}

function showLamp(live) {
  const bench = live?.bench;
  const [style, words] = !live ? ["unknown", WORDS.unknown] : bench ? [bench.rf, WORDS[bench.rf]] : ["none", "No bench"];
  const text = bench?.own_simulator ? `${words} · simulated` : words;
  const readings = Object.entries(bench?.emitters ?? {}).filter(([, emitter]) => emitter.age_s !== null);
  rfLamp.className = `rf ${style}`;
  rfLamp.title = readings.map(([role, { age_s }]) => `The ${role} answered ${age_s.toFixed(1)} s ago`).join("\n");
  refill(rfLamp, text, () => text);
}

function showBanners(live) {
  const bench = live?.bench;
  const shown = [session.caller, Boolean(live || !heard), bench?.hold, bench?.alarm, bench?.holding, bench?.held, bench?.quiet, bench?.problems];
  refill(banners, shown, () => [
    !live && heard && notice(".bad", "The daemon does not answer, so the state of the RF is not known."),
    bench?.problems.map((problem) => notice(".bad", `RF is not confirmed off: ${problem}.`)),
    bench?.hold && notice("", `No queued run starts, because ${bench.hold}.`, asking("Release", "Queued runs will switch RF on. Is the bench cabled, and is everyone clear of it?", "/bench/hold")),
    bench?.alarm && notice(".bad", `No queued run starts, because ${bench.alarm}.`, asking("Let them start", "Queued runs will switch RF on. Has the cause been dealt with?", "/bench/alarm")),
    bench?.holding && notice("", `Manual mode is holding ${bench.holding}.`),
    bench?.held && !bench.hold && !bench.alarm && !bench.stopped_at && notice("", `No queued run starts, because ${bench.held}.`),
    bench?.quiet && notice("", "These are the bench's quiet hours, so scheduled runs wait."),
  ]);
}

function showLatch(bench) {
  const since = bench?.stopped_at;
  refill(latchNotice, [session.caller, since], () => since && notice(
    ".bad",
    ["Emergency stop, latched since ", when(since), ". Re-arming lets queued runs start."],
    button("Re-arm", () => urgently("POST", "/bench/rearm")),
  ));
  if (!bench) return;
  // What a stop found is true only of that moment, so it goes once the bench is re-armed or says otherwise.
  const contradicted = stopProgress.querySelector(".good") && wasOff && bench.rf !== "off";
  if ((wasLatched && !since) || contradicted) fill(stopProgress);
  [wasLatched, wasOff] = [Boolean(since), bench.rf === "off"];
}

/** `live` is what the daemon has just said, or null if it has gone quiet. */
export function showRf(live) {
  clearTimeout(expiry);
  if (!session.caller) return;
  heard ||= Boolean(live);
  showLamp(live);
  showBanners(live);
  showLatch(live?.bench);
  if (live?.bench?.rf === "off") {
    const oldestMs = 1000 * Math.max(...Object.values(live.bench.emitters).map((emitter) => emitter.age_s));
    expiry = setTimeout(() => showLamp(null), READING_LASTS_MS - oldestMs);
  }
}
