// One run as it happens: its state, its Qf map and its images.
import { get } from "./api.js";
import { figures, fill, h } from "./dom.js";
import { duration, qf } from "./format.js";
import { mapView } from "./map_view.js";
import { isResultTable, picture } from "./pictures.js";
import { QF_SCALE } from "./qf_map.js";
import { rcsView } from "./rcs_view.js";
import { isActive, runHeader } from "./run_header.js";

// While a run goes on, its page rests this many times as long as its last update took, so that it does not slow the run.
const [REST, LONGEST_REST_MS] = [10, 2000];

export async function runView(runId, title = "h1") {
  const detail = await get(`/runs/${runId}/provenance`);
  if (detail.kind === "rcs") return rcsView(detail, title);
  let [run, pace, restUntil] = [detail, null, 0];
  const [header, numbers, bare] = [runHeader(detail, title, update), h("div"), isResultTable(detail)];
  const [reference, disturbed] = [picture("The clean image"), picture("The disturbed image", bare)];
  const map = mapView(runId, {
    caption: "Click a cell to open its point. A cell is the mean of its repeats, and pale until it is confirmed. × is no image, and ! or pink a bench fault.",
    style: () => ({ planned: Boolean(detail.campaign.sweep) && !run.manual, linear: Boolean(detail.campaign.threshold), scale: QF_SCALE, cleanQf: run.clean_qf }),
    onChoice: draw,
  });

  function timeLeft() {
    const done = run.points_done - (pace?.points ?? Infinity);
    return done > 2 && !run.manual ? duration(((run.points_total - run.points_done) * (Date.now() - pace.at)) / done / 1000) : "–";
  }

  function draw({ settings, worst, cells }, chosen) {
    const begun = run.clean_qf !== null || settings > 0;
    header.draw(run, begun);
    fill(numbers, figures([
      ["Points", `${run.points_done} / ${run.points_total}`],
      (run.origin !== "imported" || run.clean_qf !== null) && ["Clean Qf", run.clean_qf === null ? "–" : `${qf(run.clean_qf)} ± ${qf(run.clean_qf_spread)}`],
      ["Lowest Qf of any point", qf(worst)],
      run.ended_at && run.started_at
        ? ["Took", duration((new Date(run.ended_at) - new Date(run.started_at)) / 1000)]
        : ["Time left", timeLeft()],
    ]));
    const caption = [h("b", "Clean reference"), h("br"), "Range runs across, and azimuth down"];
    if (!bare) reference.show(begun ? `/runs/${run.id}/reference.png` : null, begun ? caption : "", "No reference yet");
    return disturbed.showPoint(run.id, cells.point[chosen]);
  }

  async function update(latest) {
    if (latest.status === run.status) await new Promise((resume) => setTimeout(resume, Math.max(0, restUntil - Date.now())));
    const start = Date.now();
    run = latest;
    pace = run.status !== "running" ? null : pace ?? (run.points_done ? { at: start, points: run.points_done } : null);
    await map.load(isActive(run));
    restUntil = Date.now() + Math.min(LONGEST_REST_MS, REST * (Date.now() - start));
  }

  await header.load(detail);
  return {
    detail,
    element: h("section.card.stack", header.top, header.notices, numbers, header.bar, map.tabs, h(`div.watch${bare ? ".bare" : ""}`, map.figure, !bare && reference, disturbed)),
    onLive: header.onLive,
    onEvent: header.onEvent,
  };
}
