// Threshold against frequency, with the limit line and its margin.

import { badge, card, h, table } from "./dom.js";
import { hertz, trimmed } from "./format.js";
import { axes, plotCanvas } from "./plot.js";

const [THRESHOLD, LIMIT, GRID] = ["#1769aa", "#c62828", "#edf1f4"];
const [MOST_PLOTS, MOST_ROWS] = [12, 200];

/** A linear axis around these values, with round ticks. One value alone gets `leastSpan`. */
function scale(values, leastSpan, unit = 1) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const span = 1.12 * (most - least || leastSpan);
  const [low, decade] = [(least + most - span) / 2, 10 ** Math.floor(Math.log10(span / 7))];
  const step = [1, 2, 5, 10].map((k) => k * decade).find((size) => span / size <= 7) ?? 10 * decade;
  const share = (value) => (value - low) / span;
  const ticks = Array.from({ length: 8 }, (_, k) => (Math.ceil(low / step) + k) * step).filter((value) => share(value) <= 1);
  return { share, ticks: ticks.map((value) => [share(value), trimmed(value / unit)]) };
}

function trace(pen, places) {
  pen.beginPath();
  places.forEach((place, k) => place && (places[k - 1] ? pen.lineTo(...place) : pen.moveTo(...place)));
}

function drawLimit(pen, at, { limit, required_margin_db: marginDb }) {
  const line = (raisedDb) => limit.map(([hz, db]) => at(hz, db + raisedDb));
  trace(pen, [...line(0), ...line(marginDb).reverse()]);
  Object.assign(pen, { fillStyle: `${LIMIT}30` }).fill();
  trace(pen, line(0));
  Object.assign(pen, { strokeStyle: LIMIT }).stroke();
}

/** A bound is a triangle that points to where the threshold is, and no line joins it. */
function drawThresholds(pen, at, listed) {
  const places = listed.map((one) => one.threshold_db !== null && at(one.frequency_hz, one.threshold_db));
  trace(pen, places);
  Object.assign(pen, { strokeStyle: THRESHOLD, fillStyle: THRESHOLD }).stroke();
  for (const place of places.filter(Boolean)) {
    pen.beginPath();
    pen.arc(...place, 3, 0, 2 * Math.PI);
    pen.fill();
  }
  for (const one of listed.filter(({ finding }) => finding !== "found")) {
    for (const [db, tip] of [[one.passes_at_db, -5], [one.fails_at_db, 5]].filter(([db]) => db !== null)) {
      const [x, y] = at(one.frequency_hz, db);
      trace(pen, [[x - 5, y - 0.7 * tip], [x, y + tip], [x + 5, y - 0.7 * tip]]);
      pen.closePath();
      pen.stroke();
    }
  }
}

function plot(found, name) {
  const listed = found.thresholds.filter(({ waveform }) => waveform === name);
  const limitsDb = listed.flatMap(({ limit_db: db }) => (db === null ? [] : [db, db + found.required_margin_db]));
  const levelsDb = [...limitsDb, ...listed.flatMap((one) => [one.passes_at_db, one.fails_at_db])].filter((db) => db !== null);
  const [x, y] = [scale(listed.map((one) => one.frequency_hz), 100e6, 1e9), scale(levelsDb.length ? levelsDb : [0], 10)];
  const canvas = plotCanvas(".thresholds", `Threshold against frequency for ${name}`, 12, (pen, box) => {
    const at = (hz, db) => [box.left + x.share(hz) * box.width, box.top + (1 - y.share(db)) * box.height];
    axes(pen, box, "Frequency (GHz)", x.ticks, `ISR at Qf ${found.qf} (dB)`, y.ticks);
    Object.assign(pen, { fillStyle: GRID, lineWidth: 1.5 });
    for (const [share] of x.ticks) pen.fillRect(box.left + share * box.width, box.top, 1, box.height);
    for (const [share] of y.ticks) pen.fillRect(box.left, box.top + (1 - share) * box.height, box.width, 1);
    pen.rect(box.left, box.top, box.width, box.height);
    pen.clip();
    drawLimit(pen, at, found);
    drawThresholds(pen, at, listed);
  });
  return h("figure", h("figcaption", h("b", name)), canvas);
}

export function thresholdsCard(found) {
  const names = [...new Set(found.thresholds.map(({ waveform }) => waveform))];
  const decibels = (value, plus = "") => value !== null && `${value < 0 ? "" : plus}${value.toFixed(1)} dB`;
  const header = ["Signal", "Frequency", "Threshold", "Points", ...(found.limit.length ? ["Limit", "Margin", "Verdict"] : [])];
  const rows = found.thresholds.slice(0, MOST_ROWS).map((one) => [
    one.waveform, hertz(one.frequency_hz), one.summary, one.points, decibels(one.limit_db), decibels(one.margin_db, "+"), badge(one.verdict),
  ].slice(0, header.length));
  const cut = names.length > MOST_PLOTS || found.thresholds.length > MOST_ROWS;
  return card("Thresholds",
    h("div.plots", names.slice(0, MOST_PLOTS).map((name) => plot(found, name))),
    h("p.soft",
      "A triangle is a bound, and points to where the threshold lies.",
      found.limit.length > 0 && " The red line is the limit.",
      found.required_margin_db > 0 && ` The band above it is the margin of ${found.required_margin_db} dB.`,
      cut && [" These are the first; ", h("code", "labctl thresholds"), " lists them all."],
    ),
    h("div.long", table(header, rows)),
  );
}
