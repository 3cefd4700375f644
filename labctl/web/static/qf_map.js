// Qf over frequency and ISR, with a cell for each setting.

import { trimmed } from "./format.js";
import { INK, axes, plotCanvas, write } from "./plot.js";

export const QF_SCALE = { low: 0, high: 1, title: "Qf", stops: ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"] };
export const CHANGE_SCALE = { title: "Δ Qf", stops: ["#b2182b", "#ef8a62", "#f7f7f7", "#67a9cf", "#2166ac"] };

export const cellKey = (frequencyHz, isrDb) => `${frequencyHz} ${isrDb}`;
export const rising = (values) => [...new Set(values)].sort((a, b) => a - b);

function colour({ low, high, stops }, value) {
  const position = Math.min(1, Math.max(0, (value - low) / (high - low))) * (stops.length - 1);
  const below = Math.min(stops.length - 2, Math.floor(position));
  const channel = (stop, k) => parseInt(stops[stop].slice(1 + 2 * k, 3 + 2 * k), 16);
  const mixed = [0, 1, 2].map((k) => channel(below, k) + (channel(below + 1, k) - channel(below, k)) * (position - below));
  return `rgb(${mixed.map(Math.round)})`;
}

function ticks(values, most, text) {
  const every = Math.ceil(values.length / Math.max(1, Math.floor(most)));
  return values.map((value, k) => [(k + 0.5) / values.length, text(value)]).filter((_, k) => k % every === 0);
}

function legend(pen, box, scale, marked) {
  const left = box.left + box.width + 12;
  for (let y = 0; y < box.height; y++) {
    pen.fillStyle = colour(scale, scale.high - ((scale.high - scale.low) * y) / box.height);
    pen.fillRect(left, box.top + y, 10, 1.5);
  }
  for (const share of [0, 0.5, 1]) {
    const text = trimmed(scale.low + share * (scale.high - scale.low));
    write(pen, text, left + 15, box.top + 4 + (1 - share) * (box.height - 8), "left");
  }
  write(pen, scale.title, left + 5, box.top + box.height + 12);
  if (marked !== null && marked !== undefined) {
    pen.fillStyle = INK;
    pen.fillRect(left - 4, box.top + (1 - marked) * box.height - 1, 18, 2);
  }
}

/** Where each setting lies. Settings on no grid, as measured ones are, become dots on linear axes. */
function layOut({ frequencies, isrs, cells, planned, linear }, box) {
  const scattered = linear || (!planned && frequencies.length * isrs.length > Math.max(400, 4 * cells.size));
  function axis(values, length, pixelsPerTick, text) {
    if (!scattered) {
      const places = new Map(values.map((value, k) => [value, (k + 0.5) / values.length]));
      return { share: (value) => places.get(value), size: length / values.length, ticks: ticks(values, length / pixelsPerTick, text) };
    }
    const [low, span] = [values[0], values.at(-1) - values[0] || 1];
    const share = (value) => 0.02 + (0.96 * (value - low)) / span;
    return { share, size: 7, ticks: [0, 1, 2, 3, 4].map((k) => low + (k * span) / 4).map((value) => [share(value), text(Number(value.toPrecision(3)))]) };
  }
  const [x, y] = [axis(frequencies, box.width, 44, (hz) => trimmed(hz / 1e9)), axis(isrs, box.height, 20, trimmed)];
  const centre = ({ frequency_hz, isr_db }) => [box.left + x.share(frequency_hz) * box.width, box.top + (1 - y.share(isr_db)) * box.height];
  return { x, y, centre, scattered };
}

/** `show` takes frequencies, isrs, planned, linear, cells by `cellKey` (each with a point and a value), scale, cleanQf and chosen. */
export function qfMap(onPick) {
  let [data, layout] = [null, null];
  const canvas = plotCanvas(".map", "Qf over frequency and ISR", 62, (pen, box) => {
    if (!data?.frequencies.length) return;
    const { x, y, centre, scattered } = (layout = layOut(data, box));
    const area = (cell) => [centre(cell.point)[0] - x.size / 2, centre(cell.point)[1] - y.size / 2, Math.max(1, x.size + 0.4), Math.max(1, y.size + 0.4)];
    Object.assign(pen, { fillStyle: "#edf1f4", textAlign: "center", textBaseline: "middle" }).fillRect(box.left, box.top, box.width, box.height);
    for (const cell of data.cells.values()) {
      pen.fillStyle = cell.value === null ? "#f2bcbc" : colour(data.scale, cell.value);
      pen.fillRect(...area(cell));
      if (cell.mark) Object.assign(pen, { fillStyle: cell.value === null ? INK : "#fff" }).fillText(cell.mark, ...centre(cell.point));
    }
    if (!scattered && Math.min(x.size, y.size) > 8) {
      pen.fillStyle = "#fff";
      data.frequencies.forEach((_, k) => pen.fillRect(box.left + (k + 1) * x.size - 0.5, box.top, 1, box.height + 1));
      data.isrs.forEach((_, k) => pen.fillRect(box.left, box.top + (k + 1) * y.size - 0.5, box.width, 1));
    }
    const chosen = data.cells.get(data.chosen);
    for (const [strokeStyle, lineWidth] of chosen ? [["#fff", 4], [INK, 2]] : []) {
      Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(...area(chosen));
    }
    axes(pen, box, "Frequency (GHz)", x.ticks, "ISR (dB)", y.ticks);
    legend(pen, box, data.scale, data.cleanQf);
  });
  /** The nearest within reach, so that a very thin cell can be hit too. */
  function cellAt({ offsetX, offsetY }) {
    let [nearest, least] = [undefined, 1];
    for (const cell of layout ? data.cells.values() : []) {
      const [x, y] = layout.centre(cell.point);
      const distance = Math.max(Math.abs(x - offsetX) / Math.max(4, layout.x.size / 2), Math.abs(y - offsetY) / Math.max(4, layout.y.size / 2));
      if (distance <= least) [nearest, least] = [cell, distance];
    }
    return nearest;
  }
  canvas.onclick = (event) => [cellAt(event)].filter(Boolean).forEach(onPick);
  canvas.onmousemove = (event) => (canvas.title = cellAt(event)?.value?.toFixed(3) ?? "");
  canvas.show = (shown) => {
    data = shown;
    canvas.dataset.cells = shown.cells.size;
    canvas.redraw();
  };
  return canvas;
}

/** Repeats share a cell, which has their mean Qf and opens the last of them. */
export function addToCells(cells, point) {
  const key = cellKey(point.frequency_hz, point.isr_db);
  const scores = [...(cells.get(key)?.scores ?? []), ...(point.qf === null ? [] : [point.qf])];
  const value = scores.length ? scores.reduce((sum, score) => sum + score) / scores.length : null;
  const mark = { no_image: "×", bench_fault: "!", not_tested: "–" }[point.outcome];
  cells.set(key, { key, scores, value, mark, point });
}
