import { h } from "./dom.js";

export const SIGNALS = { cw: "CW", noise: "Noise", lfm: "LFM" };

export const trimmed = (value) => String(Number(value.toPrecision(7)));
export const qf = (value) => (value === null || value === undefined ? "–" : value.toFixed(3));

export function hertz(value) {
  const [unit, size] = [["GHz", 1e9], ["MHz", 1e6], ["kHz", 1e3]].find(([, size]) => Math.abs(value) >= size) ?? ["Hz", 1];
  return `${trimmed(value / size)} ${unit}`;
}

export function when(time, timeZone) {
  if (!time) return "–";
  return h("time", new Date(time).toLocaleString("sv", { timeZone, dateStyle: "short", timeStyle: "short" }));
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const bytes = (count) => (count < 1e9 ? `${(count / 1e6).toFixed(1)} MB` : `${(count / 1e9).toFixed(1)} GB`);
