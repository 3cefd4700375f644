// One RCS run as it happens: its sweeps, and the plots of the chosen one.

import { get, imageSource } from "./api.js";
import { button, complain, field, figures, fill, h, input, refill, select, table } from "./dom.js";
import { hertz, trimmed } from "./format.js";
import { isActive, runHeader } from "./run_header.js";

const LISTED = 100;
const decibels = (value) => (value === null ? "–" : `${value.toFixed(2)} dB`);
const angle = (degrees) => (degrees === null ? "–" : `${trimmed(degrees)}°`);
const unitOf = (point) => (point.calibrated ? "dBsm" : "dB, uncalibrated");

// So that a key held down on a number asks for its last value alone.
const SETTLE_MS = 250;

function plot(route, caption, signal) {
  const figure = h("figure", { ariaBusy: "true" }, h("p.empty", "Drawing…"), h("figcaption", caption));
  imageSource(route, signal)
    .then((src) => fill(figure, h("img.plot", { alt: caption, src }), h("figcaption", caption)))
    .catch(() => fill(figure, h("p.empty", `${caption} could not be drawn.`)))
    .finally(() => (figure.ariaBusy = "false"));
  return figure;
}

function extrapolation(route, sweepSignal) {
  const [method, fraction, holder] = [select([["auto"], ["scm-ann"], ["gtd"]]), input("0.5", { type: "number", min: 0.05, max: 2, step: 0.05 }), h("div.stack")];
  let [asking, timer] = [new AbortController(), null];
  async function draw(signal) {
    const query = `?${new URLSearchParams({ method: method.value, fraction: fraction.value })}`;
    const found = await get(`${route}/extrapolation${query}`, signal);
    const errors = `Back-test error of ${method.value}: ${decibels(found.backtest_error_db)}; guessing the median level gives ${decibels(found.no_skill_error_db)}`;
    fill(holder, plot(`${route}/extrapolation.svg${query}`, errors, signal), !found.skilful && h("p.notice", "The back-test shows no skill, so rely on the band alone."));
  }
  method.onchange = fraction.onchange = () => {
    asking.abort();
    clearTimeout(timer);
    asking = new AbortController();
    timer = setTimeout(() => draw(AbortSignal.any([asking.signal, sweepSignal])).catch(complain), SETTLE_MS);
  };
  method.onchange();
  return h("div.stack", holder, h("div.fields", field("Method", method), field("Fraction of the band", fraction)));
}

/** The slower plots wait until the run has ended. */
async function sweepView(runId, point, brief, signal) {
  const route = `/runs/${runId}/points/${point.index}`;
  const level = plot(`${route}/level.svg`, `Sweep ${point.index}`, signal);
  if (point.problem) return [level, point.along === "frequency" && h("p.soft", `It cannot be fitted: ${point.problem}.`)];
  const profile = plot(`${route}/profile.svg`, `Its range profile, which repeats every ${point.unambiguous_range_m.toPrecision(4)} m`, signal);
  if (brief) return [level, profile];
  const [{ centres }] = await get(`/runs/${runId}/centres?first=${point.index}&limit=1`, signal);
  const rows = centres.map((c) => [(Number(c.range_m.toFixed(3)) + 0).toFixed(3), String(c.alpha), c.amplitude.toPrecision(3), c.level_db.toFixed(1)]);
  return [
    level, profile, h("div.long", table(["Range (m)", "Type", "Amplitude", `Mean level (${unitOf(point)})`], rows, "No centre stands above the noise.")),
    plot(`${route}/backtest.svg`, "The last third, predicted from the first two", signal), plot(`${route}/errors.svg`, "The errors of that back-test", signal),
    extrapolation(route, signal),
  ];
}

export async function rcsView(detail, title) {
  const [numbers, chooser, plots, list, aspects] = [h("div"), h("div"), h("div.plots.three"), h("div.long"), h("div")];
  const both = h("div", h("div.stack", chooser, list), aspects);
  // The list holds one page of the sweeps: the latest if the run was opened as it went on, and otherwise the first, until another is chosen.
  let [points, ends, first, picked, shown] = [[], [], null, null, null];
  const header = runHeader(detail, title, load);

  async function load(run) {
    const latest = Math.max(0, run.points_done - 1);
    const from = (index, count) => get(`/runs/${run.id}/points?first=${index}&limit=${count}`);
    [points, ...ends] = await Promise.all([from(first ?? (isActive(detail) ? latest - (latest % LISTED) : 0), LISTED), from(0, 1), from(latest, 1)]);
    await draw(run);
  }

  function pages(run) {
    const starts = Array.from({ length: Math.ceil(run.points_done / LISTED) }, (_, k) => k * LISTED);
    const choice = Object.assign(select(starts.map((k) => [k, `${k} to ${Math.min(k + LISTED, run.points_done) - 1}`])), { value: points[0]?.index });
    choice.onchange = () => ((first = Number(choice.value)), header.load(header.run).catch(complain));
    return starts.length > 1 && h("div.fields", field("Sweeps listed", choice));
  }

  async function draw(run) {
    const active = isActive(run);
    // While it runs, the plots move on no faster than they can be drawn.
    const busy = Boolean(plots.querySelector("[aria-busy=true]"));
    const point = picked ?? (isActive(detail) ? (active && busy && shown?.point) || points.at(-1) : points[0]);
    header.draw(run, points.length > 0);
    fill(numbers, figures([
      ["Sweeps", `${run.points_done} / ${run.points_total}`],
      ...(point ? [["Band", point.start_hz === point.stop_hz ? hertz(point.start_hz) : `${hertz(point.start_hz)} to ${hertz(point.stop_hz)}`], ["Levels", unitOf(point)]] : []),
      ...(point && !point.problem ? [["Fit error", decibels(point.fit_error_db)], ["Back-test error of the centres", decibels(point.backtest_error_db)]] : []),
    ]));
    refill(chooser, [points[0]?.index, Math.ceil(run.points_done / LISTED), active], () => pages(run));
    refill(list, [points[0]?.index, points.length, point?.index], () => table(
      ["Sweep", "Source", "θ", "φ", "Polarisation", "Mean level", "Centres", "Fit error", "Back-test error"],
      points.map((p) => [
        button(String(p.index), () => ((picked = p), draw(header.run)), p.index === point.index ? ".small.chosen" : ".small"), p.source, angle(p.theta_deg), angle(p.phi_deg),
        p.polarization || p.trace || "–", decibels(p.mean_db), p.centres ?? "–", decibels(p.fit_error_db), decibels(p.backtest_error_db),
      ]),
      "There is no sweep yet.",
    ));
    const turned = ["theta_deg", "phi_deg"].some((key) => new Set([...points, ...ends.flat()].filter((p) => p.along === "frequency" && p[key] !== null).map((p) => p[key])).size > 1);
    refill(aspects, turned && !active, () => turned && !active && plot(`/runs/${run.id}/aspects.svg`, "The mean over each sweep's band"));
    both.className = aspects.childElementCount ? "sided" : "";
    if (!point || (shown?.point.index === point.index && shown.active === active)) return;
    shown?.asking.abort();
    const mine = (shown = { point, active, asking: new AbortController() });
    const view = await sweepView(run.id, point, active, mine.asking.signal).catch((error) => {
      if (mine === shown) throw error;
    });
    if (mine === shown) fill(plots, view);
  }

  await header.load(detail);
  return { detail, element: h("section.card.stack", header.top, header.notices, numbers, header.bar, plots, both), onLive: header.onLive, onEvent: header.onEvent };
}
