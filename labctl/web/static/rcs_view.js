// One RCS run as it happens: its sweeps, and the plots of the chosen one.

import { BASE, get, pointsOf } from "./api.js";
import { button, complain, field, figures, fill, h, input, refill, select, table } from "./dom.js";
import { hertz, trimmed } from "./format.js";
import { isActive, runHeader } from "./run_header.js";

const LISTED = 500;
const decibels = (value) => (value === null ? "–" : `${value.toFixed(2)} dB`);
const angle = (degrees) => (degrees === null ? "–" : `${trimmed(degrees)}°`);
const unitOf = (point) => (point.calibrated ? "dBsm" : "dB, uncalibrated");

function plot(route, caption) {
  const figure = h("figure");
  const image = h("img.plot", { alt: caption, src: BASE + route, onerror: () => fill(figure, h("p.empty", `${caption} could not be drawn.`)) });
  return fill(figure, image, h("figcaption", caption));
}

function extrapolation(route) {
  const [method, fraction, holder] = [select([["auto"], ["scm-ann"], ["gtd"]]), input("0.5", { type: "number", min: 0.05, max: 2, step: 0.05 }), h("div.stack")];
  async function draw() {
    const query = `?${new URLSearchParams({ method: method.value, fraction: fraction.value })}`;
    const found = await get(`${route}/extrapolation${query}`);
    const errors = `Back-test error ${decibels(found.backtest_error_db)}; guessing the median level gives ${decibels(found.no_skill_error_db)}`;
    fill(holder, plot(`${route}/extrapolation.svg${query}`, errors), !found.skilful && h("p.notice", "The back-test shows no skill, so rely on the band alone."));
  }
  method.onchange = fraction.onchange = () => draw().catch(complain);
  method.onchange();
  return h("div.stack", holder, h("div.fields", field("Method", method), field("Fraction of the band", fraction)));
}

/** The slower plots wait until the run has ended. */
async function sweepView(runId, point, brief) {
  const route = `/runs/${runId}/points/${point.index}`;
  const level = plot(`${route}/level.svg`, `Sweep ${point.index}`);
  if (point.problem) return [level, point.along === "frequency" && h("p.soft", `It cannot be fitted: ${point.problem}.`)];
  const profile = plot(`${route}/profile.svg`, `Its range profile, which repeats every ${point.unambiguous_range_m.toPrecision(4)} m`);
  if (brief) return [level, profile];
  const [{ centres }] = await get(`/runs/${runId}/centres?first=${point.index}&limit=1`);
  const rows = centres.map((c) => [(Number(c.range_m.toFixed(3)) + 0).toFixed(3), String(c.alpha), c.amplitude.toPrecision(3), c.level_db.toFixed(1)]);
  return [
    level, profile, h("div.long", table(["Range (m)", "Type", "Amplitude", `Level (${unitOf(point)})`], rows, "No centre stands above the noise.")),
    plot(`${route}/backtest.svg`, "The last third, predicted from the first two"), plot(`${route}/errors.svg`, "The errors of that back-test"),
    extrapolation(route),
  ];
}

export async function rcsView(detail, title) {
  const [numbers, plots, list, aspects] = [h("div"), h("div.plots.three"), h("div.long"), h("div")];
  const both = h("div", list, aspects);
  let [points, picked, shown] = [[], null, null];
  const header = runHeader(detail, title, async (run) => {
    points = points.concat(await pointsOf(run.id, points.length));
    await draw(run);
  });

  async function draw(run) {
    const active = isActive(run);
    // While it runs, the plots move on no faster than they can be drawn.
    const busy = [...plots.querySelectorAll("img")].some((image) => !image.complete);
    const point = picked ?? (active ? (busy && shown?.point) || points.at(-1) : points[0]);
    header.draw(run, points.length > 0);
    fill(numbers, figures([
      ["Sweeps", `${run.points_done} / ${run.points_total}`],
      ...(point ? [["Band", point.start_hz === point.stop_hz ? hertz(point.start_hz) : `${hertz(point.start_hz)} to ${hertz(point.stop_hz)}`], ["Levels", unitOf(point)]] : []),
      ...(point && !point.problem ? [["Fit error", decibels(point.fit_error_db)], ["Back-test error", decibels(point.backtest_error_db)]] : []),
    ]));
    const step = Math.ceil(points.length / LISTED);
    refill(list, [points.length, point?.index], () => table(
      ["Sweep", "Source", "θ", "φ", "Polarisation", "Mean level", "Centres", "Fit error", "Back-test error"],
      points.filter((_, k) => k % step === 0).map((p) => [
        button(String(p.index), () => ((picked = p), draw(header.run)), p === point ? ".small.chosen" : ".small"), p.source, angle(p.theta_deg), angle(p.phi_deg),
        p.polarization || p.trace || "–", decibels(p.mean_db), p.centres ?? "–", decibels(p.fit_error_db), decibels(p.backtest_error_db),
      ]),
      "There is no sweep yet.",
    ));
    const turned = ["theta_deg", "phi_deg"].some((key) => new Set(points.filter((p) => p.along === "frequency" && p[key] !== null).map((p) => p[key])).size > 1);
    refill(aspects, turned && !active, () => turned && !active && plot(`/runs/${run.id}/aspects.svg`, "The mean over each sweep's band"));
    both.className = aspects.childElementCount ? "sided" : "";
    if (!point || (shown?.point === point && shown.active === active)) return;
    const mine = (shown = { point, active });
    const view = await sweepView(run.id, point, active);
    if (mine === shown) fill(plots, view);
  }

  await header.load(detail);
  return { detail, element: h("section.card.stack", header.top, header.notices, numbers, header.bar, plots, both), onLive: header.onLive, onEvent: header.onEvent };
}
