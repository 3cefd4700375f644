// Qf over frequency and ISR, with a cell for each setting.

import { trimmed } from "./format.js";
import { INK, axes, plotCanvas, write } from "./plot.js";

export const QF_SCALE = { low: 0, high: 1, title: "Qf", stops: ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"] };
export const CHANGE_SCALE = { title: "Δ Qf", stops: ["#b2182b", "#ef8a62", "#f7f7f7", "#67a9cf", "#2166ac"] };

const MARKS = { no_image: "×", bench_fault: "!", not_tested: "–" };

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
  write(pen, scale.title, left + 5, box.top + box.height + 27);
  if (marked !== null && marked !== undefined) {
    pen.fillStyle = INK;
    pen.fillRect(left - 4, box.top + (1 - marked) * box.height - 1, 18, 2);
  }
}

/** Where each cell lies. Settings on no grid, as measured ones are, become dots on linear axes. */
function layOut({ frequencies_hz: frequencies, isrs_db: isrs, cells, planned, linear }, box) {
  const scattered = linear || (!planned && frequencies.length * isrs.length > Math.max(400, 4 * cells.point.length));
  function axis(values, length, unit, room) {
    const [low, span] = [values[0], values.at(-1) - values[0] || 1];
    // A few values are given in full, and many to as many decimals as tell the ticks apart.
    const decimals = !scattered && values.length < 30 ? 6 : Math.min(9, Math.max(0, Math.ceil(Math.log10((200 * unit) / span))));
    const text = (value) => trimmed(Number((value / unit).toFixed(decimals)));
    if (!scattered) return { share: (k) => (k + 0.5) / values.length, size: length / values.length, ticks: ticks(values, length / room(text), text) };
    const share = (value) => 0.02 + (0.96 * (value - low)) / span;
    return { share: (k) => share(values[k]), size: 7, ticks: [0, 1, 2, 3, 4].map((k) => low + (k * span) / 4).map((value) => [share(value), text(value)]) };
  }
  const x = axis(frequencies, box.width, 1e9, (text) => 16 + 7 * Math.max(...frequencies.slice(0, 9).map((hz) => text(hz).length)));
  const y = axis(isrs, box.height, 1, () => 20);
  const centre = (cell) => [box.left + x.share(cells.column[cell]) * box.width, box.top + (1 - y.share(cells.row[cell])) * box.height];
  return { x, y, centre, scattered };
}

/** `show` takes what the route `map` gives, with planned, linear, scale, cleanQf and chosen. A cell is its place in the lists. */
export function mapCanvas(onPick) {
  let [data, layout] = [null, null];
  const canvas = plotCanvas(".map", "Qf over frequency and ISR", 62, (pen, box) => {
    if (!data?.frequencies_hz.length) return;
    const { x, y, centre, scattered } = (layout = layOut(data, box));
    const area = (cell) => [centre(cell)[0] - x.size / 2, centre(cell)[1] - y.size / 2, Math.max(1, x.size + 0.4), Math.max(1, y.size + 0.4)];
    Object.assign(pen, { fillStyle: "#edf1f4", textAlign: "center", textBaseline: "middle" }).fillRect(box.left, box.top, box.width, box.height);
    const pale = new Set(data.cells.unconfirmed);
    data.cells.value.forEach((value, cell) => {
      pen.globalAlpha = pale.has(cell) ? 0.45 : 1;
      pen.fillStyle = value === null ? "#f2bcbc" : colour(data.scale, value);
      pen.fillRect(...area(cell));
      pen.globalAlpha = 1;
      const mark = data.scale === QF_SCALE && Math.min(x.size, y.size) > 6 && MARKS[data.cells.outcome[cell]];
      if (mark) Object.assign(pen, { fillStyle: value === null ? INK : "#fff" }).fillText(mark, ...centre(cell));
    });
    if (!scattered && Math.min(x.size, y.size) > 8) {
      pen.fillStyle = "#fff";
      data.frequencies_hz.forEach((_, k) => pen.fillRect(box.left + (k + 1) * x.size - 0.5, box.top, 1, box.height + 1));
      data.isrs_db.forEach((_, k) => pen.fillRect(box.left, box.top + (k + 1) * y.size - 0.5, box.width, 1));
    }
    for (const [strokeStyle, lineWidth] of data.chosen >= 0 ? [["#fff", 4], [INK, 2]] : []) {
      Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(...area(data.chosen));
    }
    axes(pen, box, "Frequency (GHz)", x.ticks, "ISR (dB)", y.ticks);
    legend(pen, box, data.scale, data.cleanQf);
  });
  /** The nearest within reach, so that a very thin cell can be hit too. */
  function cellAt({ offsetX, offsetY }) {
    let [nearest, least] = [undefined, 1];
    for (const cell of layout ? data.cells.point.keys() : []) {
      const [x, y] = layout.centre(cell);
      const distance = Math.max(Math.abs(x - offsetX) / Math.max(4, layout.x.size / 2), Math.abs(y - offsetY) / Math.max(4, layout.y.size / 2));
      if (distance <= least) [nearest, least] = [cell, distance];
    }
    return nearest;
  }
  canvas.onclick = (event) => [cellAt(event)].filter((cell) => cell !== undefined).forEach(onPick);
  canvas.onmousemove = (event) => (canvas.title = data?.cells.value[cellAt(event)]?.toFixed(3) ?? "");
  canvas.show = (shown) => {
    data = shown;
    canvas.dataset.cells = shown.cells.point.length;
    canvas.redraw();
  };
  return canvas;
}
