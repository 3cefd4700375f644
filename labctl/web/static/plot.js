// A canvas with axes, redrawn when it changes size.

import { h } from "./dom.js";

export const INK = "#17222d";
const SOFT = "#5a6a79";

export function plotCanvas(style, label, rightMargin, paint) {
  const canvas = h(`canvas${style}`, { role: "img", ariaLabel: label });
  canvas.redraw = () => {
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    canvas.box = { left: 50, top: 6, width: width - 50 - rightMargin, height: height - 46 };
    paint(pen, canvas.box);
  };
  new ResizeObserver(canvas.redraw).observe(canvas);
  return canvas;
}

export function write(pen, text, x, y, align = "center") {
  Object.assign(pen, { fillStyle: SOFT, textAlign: align, textBaseline: "middle" });
  pen.fillText(text, x, y);
}

/** Each tick is its share of the axis and its text. */
export function axes(pen, box, xTitle, xTicks, yTitle, yTicks) {
  for (const [share, text] of xTicks) write(pen, text, box.left + share * box.width, box.top + box.height + 12);
  for (const [share, text] of yTicks) write(pen, text, box.left - 7, box.top + (1 - share) * box.height, "right");
  write(pen, xTitle, box.left + box.width / 2, box.top + box.height + 31);
  pen.save();
  pen.rotate(-Math.PI / 2);
  write(pen, yTitle, -box.top - box.height / 2, 8);
  pen.restore();
}
