import { get } from "../api.js";
import { card, field, figures, fill, h, select } from "../dom.js";
import { qf } from "../format.js";
import { mapView } from "../map_view.js";
import { isResultTable, picture } from "../pictures.js";
import { CHANGE_SCALE } from "../qf_map.js";

const signed = (value) => (value === null ? "–" : `${value < 0 ? "−" : "+"}${qf(Math.abs(value))}`);

async function comparison(ids) {
  const details = await Promise.all(ids.map((id) => get(`/runs/${id}/provenance`)));
  const [numbers, images] = [h("div"), details.map((run) => picture(`The image in run ${run.id}`, isResultTable(run)))];
  let shared = 0;
  const map = mapView(ids[1], {
    against: ids[0],
    caption: `Blue is where run ${ids[1]} kept the better image. Click a cell to see both.`,
    style({ worst }) {
      const reach = Math.max(0.05, Math.ceil(Math.abs(worst) * 20) / 20);
      return { scale: { ...CHANGE_SCALE, low: -reach, high: reach } };
    },
    onChoice({ settings, mean, worst, cells }, chosen) {
      const clean = details.some((run) => run.clean_qf !== null) && ["Clean Qf", details.map((run) => qf(run.clean_qf)).join(" and ")];
      fill(numbers, figures([["Settings in both", (shared = settings)], ["Mean change in Qf", signed(mean)], [worst > 0 ? "Largest gain" : "Largest loss", signed(worst)], clean]));
      return Promise.all([cells.baseline_point, cells.point].map((points, k) => images[k].showPoint(ids[k], points[chosen], `Run ${ids[k]}: `)));
    },
  });
  const [before, after] = details.map((run) => run.scoring_profile);
  await map.load();
  if (!shared) return card("Nothing to compare", h("p.empty", "These two runs have no scored setting in common."));
  return card(
    `Run ${ids[1]} against run ${ids[0]}`,
    before !== after
      ? h("p.notice.bad", `Their Qf is on different scales, "${before}" and "${after}", so a change may say nothing about the radar.`)
      : details[0].context !== details[1].context && h("p.notice", "These runs differ in radar, scene, echo level, timing or origin."),
    numbers, map.tabs, h("div.watch", map.figure, images),
  );
}

export async function comparePage(first, second) {
  const runs = (await get("/runs")).filter((run) => run.points_done && run.kind === "sar");
  const title = h("h1", "Compare");
  if (runs.length < 2) return { element: [title, h("section.card", h("p.empty", "There are not yet two runs to compare."))] };
  second ??= runs.find((run) => String(run.id) !== first).id;
  first ??= runs.find((run) => run.id !== second).id;
  const choices = [first, second].map((value) => Object.assign(select(runs.map((run) => [run.id, `${run.id}: ${run.name}`])), { value }));
  for (const choice of choices) choice.onchange = () => (location.hash = `#/compare/${choices[0].value}/${choices[1].value}`);
  const pickers = h("section.card.halves", field("Baseline", choices[0]), field("Compared with it", choices[1]));
  return { element: [title, pickers, await comparison([first, second])] };
}
