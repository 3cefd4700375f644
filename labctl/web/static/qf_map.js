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

/** `show` takes frequencies, isrs, cells by `cellKey` (each with a value or null), scale, cleanQf and chosen. */
export function qfMap(onPick) {
  let data = null;
  const canvas = plotCanvas(".map", "Qf over frequency and ISR", 62, (pen, box) => {
    if (!data?.frequencies.length) return;
    const [width, height] = [box.width / data.frequencies.length, box.height / data.isrs.length];
    const gap = Math.min(width, height) > 8 ? 1 : -0.4;
    let outline = null;
    data.frequencies.forEach((frequency, column) => data.isrs.forEach((isr, row) => {
      const cell = data.cells.get(cellKey(frequency, isr));
      const area = [box.left + column * width, box.top + box.height - (row + 1) * height, width - gap, height - gap];
      pen.fillStyle = !cell ? "#edf1f4" : cell.value === null ? "#f2bcbc" : colour(data.scale, cell.value);
      pen.fillRect(...area);
      if (cell?.mark) {
        Object.assign(pen, { fillStyle: cell.value === null ? INK : "#fff", textAlign: "center", textBaseline: "middle" });
        pen.fillText(cell.mark, area[0] + width / 2, area[1] + height / 2);
      }
      if (cellKey(frequency, isr) === data.chosen) outline = area;
    }));
    for (const [strokeStyle, lineWidth] of outline ? [["#fff", 4], [INK, 2]] : []) {
      Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(...outline);
    }
    const across = ticks(data.frequencies, box.width / 44, (hz) => trimmed(hz / 1e9));
    axes(pen, box, "Frequency (GHz)", across, "ISR (dB)", ticks(data.isrs, box.height / 20, trimmed));
    legend(pen, box, data.scale, data.cleanQf);
  });
  function cellAt({ offsetX, offsetY }) {
    if (!data || !canvas.box) return undefined;
    const { left, top, width, height } = canvas.box;
    const frequency = data.frequencies[Math.floor(((offsetX - left) / width) * data.frequencies.length)];
    return data.cells.get(cellKey(frequency, data.isrs[Math.floor((1 - (offsetY - top) / height) * data.isrs.length)]));
  }
  canvas.onclick = (event) => cellAt(event) && onPick(cellAt(event));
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
