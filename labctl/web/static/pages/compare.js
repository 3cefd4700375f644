import { get, pointsOf } from "../api.js";
import { card, field, figures, fill, h, select } from "../dom.js";
import { qf } from "../format.js";
import { isResultTable, picture } from "../pictures.js";
import { CHANGE_SCALE, qfMap, rising } from "../qf_map.js";
import { groupsOf, waveformChooser } from "../run_view.js";

const signed = (value) => `${value < 0 ? "−" : "+"}${qf(Math.abs(value))}`;

/** By waveform, the change in Qf at each setting that both runs have scored. */
function changes(first, second) {
  const shared = new Map();
  for (const [name, { cells }] of first) {
    const pairs = [...cells].map(([key, a]) => [key, a, second.get(name)?.cells.get(key)]);
    const both = pairs.filter(([, a, b]) => a.value !== null && b && b.value !== null);
    if (both.length) shared.set(name, new Map(both.map(([key, a, b]) => [key, { key, value: b.value - a.value, point: a.point, points: [a.point, b.point] }])));
  }
  return shared;
}

async function comparison(ids) {
  const [details, points] = await Promise.all([(id) => get(`/runs/${id}/provenance`), (id) => pointsOf(id)].map((load) => Promise.all(ids.map(load))));
  const shared = changes(...points.map((some) => groupsOf({}, some)));
  if (!shared.size) return card("Nothing to compare", h("p.empty", "These two runs have no scored setting in common."));
  const largest = (cells) => cells.reduce((most, cell) => (Math.abs(cell.value) > Math.abs(most.value) ? cell : most));
  const all = [...shared.values()].flatMap((cells) => [...cells.values()]);
  const reach = Math.max(0.05, Math.ceil(Math.abs(largest(all).value) * 20) / 20);
  const [tabs, images] = [h("div.row"), details.map((run) => picture(`The image in run ${run.id}`, isResultTable(run)))];
  let shown = null;
  const map = qfMap((cell) => look(shown, cell));
  function look(name, cell) {
    const cells = shared.get((shown = name));
    const settings = [...cells.values()].map((other) => other.point);
    fill(tabs, waveformChooser([...shared.keys()], name, (other) => look(other, largest([...shared.get(other).values()]))));
    const [frequencies, isrs] = ["frequency_hz", "isr_db"].map((key) => rising(settings.map((point) => point[key])));
    map.show({ frequencies, isrs, cells, chosen: cell.key, scale: { ...CHANGE_SCALE, low: -reach, high: reach } });
    images.forEach((image, k) => image.showPoint(ids[k], cell.points[k], `Run ${ids[k]}: `));
  }
  look([...shared].find(([, cells]) => cells.get(largest(all).key) === largest(all))[0], largest(all));
  const mean = all.reduce((sum, cell) => sum + cell.value, 0) / all.length;
  return card(
    `Run ${ids[1]} against run ${ids[0]}`,
    details[0].context !== details[1].context && h("p.notice", "These runs differ in radar, scene, echo level, timing or origin."),
    figures([["Settings in both", all.length], ["Mean change in Qf", signed(mean)], ["Largest change", signed(largest(all).value)], details.some((run) => run.clean_qf !== null) && ["Clean Qf", details.map((run) => qf(run.clean_qf)).join(" and ")]]),
    tabs,
    h("div.watch", h("figure", map, h("figcaption", `Blue is where run ${ids[1]} kept the better image. Click a cell to see both.`)), images),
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
