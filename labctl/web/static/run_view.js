// One run as it happens: its state, its Qf map and its images.

import { get, pointsOf } from "./api.js";
import { button, figures, fill, h, refill } from "./dom.js";
import { duration, hertz, qf, waveform } from "./format.js";
import { isResultTable, picture } from "./pictures.js";
import { QF_SCALE, addToCells, cellKey, qfMap, rising } from "./qf_map.js";
import { rcsView } from "./rcs_view.js";
import { isActive, runHeader } from "./run_header.js";

const LFM_PERIOD_S = 20e-6;
// A run that has ended opens at a point whose damage is plain to see.
const TELLING_QF = 0.4;

/** A table with no bandwidths can have several signals at one frequency, which only their overlaps tell apart. */
function namer(points) {
  const [overlaps, mixed] = [new Map(), new Set()];
  for (const point of points.filter(({ bandwidth_hz }) => bandwidth_hz === null)) {
    const key = `${waveform(point)} ${point.frequency_hz}`;
    if ((overlaps.get(key) ?? point.overlap_hz) !== point.overlap_hz) mixed.add(waveform(point));
    overlaps.set(key, point.overlap_hz);
  }
  return (shape) => waveform(shape) + (mixed.has(waveform(shape)) ? ` · overlap ${hertz(shape.overlap_hz)}` : "");
}

/** By waveform, the planned grid and the cells that have been measured. */
export function groupsOf(campaign, points) {
  const groups = Object.assign(new Map(), { nameOf: namer(points) });
  function group(shape) {
    const name = groups.nameOf(shape);
    if (!groups.has(name)) groups.set(name, { frequencies: new Set(), isrs: new Set(), cells: new Map() });
    return groups.get(name);
  }
  for (const { signal, frequency, isr_db, bandwidth, period } of campaign.sweep ?? []) {
    for (const bandwidth_hz of bandwidth ?? [0]) {
      for (const period_s of period ?? [signal === "lfm" ? LFM_PERIOD_S : 0]) {
        const { frequencies, isrs } = group({ signal, bandwidth_hz, period_s });
        frequency.forEach((value) => frequencies.add(value));
        isr_db.forEach((value) => isrs.add(value));
      }
    }
  }
  groups.add = (point) => {
    const { frequencies, isrs, cells } = group(point);
    frequencies.add(point.frequency_hz);
    isrs.add(point.isr_db);
    addToCells(cells, point);
  };
  points.forEach(groups.add);
  return groups;
}

export function waveformChooser(names, chosen, choose) {
  if (names.length <= 8) return names.map((name) => button(name, () => choose(name), `.small${name === chosen ? ".chosen" : ""}`));
  const options = names.map((name) => h("option", { selected: name === chosen }, name));
  return h("select", { ariaLabel: "Waveform", onchange: (event) => choose(event.target.value) }, options);
}

export async function runView(runId, title = "h1") {
  const detail = await get(`/runs/${runId}/provenance`);
  if (detail.kind === "rcs") return rcsView(detail, title);
  let [run, groups, last, picked, shown, following] = [detail, null, null, null, null, true];
  let pace = null;
  const [header, numbers, tabs] = [runHeader(detail, title, update), h("div"), h("div.row")];
  const bare = isResultTable(detail);
  const [reference, disturbed] = [picture("The clean image"), picture("The disturbed image", bare)];
  const map = qfMap((cell) => look(shown, cell.point));

  const everyCell = () => [...groups.values()].flatMap((group) => [...group.cells.values()]);

  function look(name, point) {
    [shown, picked, following] = [name, point, false];
    draw();
  }

  function timeLeft() {
    const done = run.points_done - (pace?.points ?? Infinity);
    return done > 2 ? duration(((run.points_total - run.points_done) * (Date.now() - pace.at)) / done / 1000) : "–";
  }

  function draw() {
    if (following) [picked, shown] = [last, last ? groups.nameOf(last) : [...groups.keys()][0]];
    const begun = run.clean_qf !== null || Boolean(last);
    header.draw(run, begun);
    const lowest = everyCell().reduce((least, cell) => (cell.value === null ? least : Math.min(least ?? 1, cell.value)), null);
    fill(numbers, figures([
      ["Points", `${run.points_done} / ${run.points_total}`],
      (run.origin !== "imported" || run.clean_qf !== null) && ["Clean Qf", run.clean_qf === null ? "–" : `${qf(run.clean_qf)} ± ${qf(run.clean_qf_spread)}`],
      ["Lowest Qf", qf(lowest)],
      run.ended_at && run.started_at
        ? ["Took", duration((new Date(run.ended_at) - new Date(run.started_at)) / 1000)]
        : ["Time left", timeLeft()],
    ]));
    const canFollow = !following && isActive(run);
    refill(tabs, [[...groups.keys()], shown, canFollow], () => [
      waveformChooser([...groups.keys()], shown, (name) => look(name, [...groups.get(name).cells.values()].at(-1)?.point)),
      h("span.grow"),
      canFollow && button("Follow the latest", () => ((following = true), draw()), ".small"),
    ]);
    const group = groups.get(shown) ?? { frequencies: [], isrs: [], cells: new Map() };
    map.show({
      frequencies: rising(group.frequencies),
      isrs: rising(group.isrs),
      cells: group.cells,
      planned: Boolean(detail.campaign.sweep) && !run.manual,
      linear: Boolean(detail.campaign.threshold),
      scale: QF_SCALE,
      cleanQf: run.clean_qf,
      chosen: picked && cellKey(picked.frequency_hz, picked.isr_db),
    });
    const caption = [h("b", "Clean reference"), h("br"), "Range runs across, and azimuth down"];
    if (!bare) reference.show(begun ? `/runs/${run.id}/reference.png` : null, begun ? caption : "", "No reference yet");
    disturbed.showPoint(run.id, picked);
  }

  /** Only new points are fetched, unless earlier ones may have changed. */
  async function update(latest, everything) {
    const points = await pointsOf(runId, everything || !last ? 0 : last.index + 1);
    if (everything) groups = groupsOf(detail.campaign, points);
    else points.forEach(groups.add);
    [run, last] = [latest, points.at(-1) ?? last];
    pace = run.status !== "running" ? null : pace ?? (last && { at: Date.now(), points: run.points_done });
    draw();
  }

  await header.load(detail);
  if (!isActive(run) && last) {
    const distance = (cell) => Math.abs((cell.value ?? 9) - TELLING_QF);
    const { point } = everyCell().reduce((best, cell) => (distance(cell) < distance(best) ? cell : best));
    look(groups.nameOf(point), point);
  }
  const mapped = h("figure", map, h("figcaption", "Click a cell to open its point. × is no image, and ! a bench fault."));
  return {
    detail,
    element: h("section.card.stack", header.top, header.notices, numbers, header.bar, tabs, h(`div.watch${bare ? ".bare" : ""}`, mapped, !bare && reference, disturbed)),
    onLive: header.onLive,
    onEvent: header.onEvent,
  };
}
