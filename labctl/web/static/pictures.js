// A point's or a reference's image, with its caption.

import { get, imageSource } from "./api.js";
import { fill, h } from "./dom.js";
import { hertz, qf, trimmed } from "./format.js";

const ABSENT = { no_image: "The radar gave no image", bench_fault: "Bench fault", not_tested: "Not tested" };

export const isResultTable = (run) => run.campaign.import === "results";

/** With `captionOnly`, as for a table of results, no image is asked for. */
export function picture(alt, captionOnly = false) {
  const [image, frame, caption] = [h("img", { alt }), h("div.frame"), h("figcaption")];
  const figure = h("figure", !captionOnly && frame, caption);
  let [wanted, loaded, loading, requests] = [null, null, false, 0];
  // One image loads at a time, and the caption changes with it, so the two always belong together.
  async function load() {
    const { route, text } = wanted;
    let problem = "The image could not be loaded";
    loading = true;
    try {
      image.src = await imageSource(route);
      await image.decode();
      loaded = route;
    } catch (error) {
      problem += `: ${error.message}`;
      loaded = null;
    }
    fill(frame, loaded ? image : h("span", { style: "overflow-wrap: anywhere" }, problem));
    fill(caption, text);
    loading = false;
    if (wanted.route !== route) figure.show(wanted.route, wanted.text, wanted.absence);
  }
  figure.show = (route, text, absence = "") => {
    wanted = { route, text, absence };
    if (loading) return undefined;
    if (route && route !== loaded) return void load();
    fill(frame, route ? image : absence);
    return fill(caption, text);
  };
  figure.showPoint = async (runId, index, prefix = "") => {
    const mine = ++requests;
    const [point] = index === undefined ? [] : await get(`/runs/${runId}/points?first=${index}&limit=1`);
    if (mine !== requests) return undefined;
    if (!point) return figure.show(null, "", "No point yet");
    const shifted = (point.shift_rows || point.shift_columns) && `shifted ${point.shift_rows}, ${point.shift_columns} px`;
    const scores = [
      point.pcc !== null && `PCC ${qf(point.pcc)}`,
      point.ssim !== null && `SSIM ${qf(point.ssim)}`,
      point.psnr_db !== null && `PSNR ${point.psnr_db.toFixed(1)} dB`,
    ].filter(Boolean).join(", ");
    const overlap = point.bandwidth_hz === null && `overlap ${hertz(point.overlap_hz)}`;
    const text = [
      prefix,
      h("b", `Qf ${qf(point.qf)}`),
      ` at ${hertz(point.frequency_hz)}, ISR ${trimmed(point.isr_db)} dB (point ${point.index})`,
      h("br"),
      [captionOnly && ABSENT[point.outcome], overlap, scores, shifted, point.autoscaled && "autoscaled", point.peak_loss_db >= 1 && `peaks lose ${point.peak_loss_db.toFixed(1)} dB`, point.confirmed === false && "unconfirmed", point.note].filter(Boolean).join(" · "),
    ];
    const route = point.outcome === "scored" && !captionOnly ? `/runs/${runId}/points/${point.index}/image.png` : null;
    return figure.show(route, text, ABSENT[point.outcome]);
  };
  return figure;
}
