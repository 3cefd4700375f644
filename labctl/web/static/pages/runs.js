import { get } from "../api.js";
import { badge, button, fill, h, heading, link, table } from "../dom.js";
import { qf, when } from "../format.js";

const PAGE = 50;
const count = (run) => `${run.points_done} / ${run.points_total}`;

export async function runsPage() {
  const list = h("section.card.stack");
  let [limit, counts] = [PAGE, new Map()];
  async function load() {
    const runs = await get(`/runs?limit=${limit}`);
    counts = new Map(runs.map((run) => [run.id, h("span", count(run))]));
    const rows = runs.map((run) => [
      run.id, link(`#/runs/${run.id}`, run.name), run.kind.toUpperCase(), badge(run.status), badge(run.verdict), counts.get(run.id),
      qf(run.clean_qf), run.origin, run.operator, when(run.created_at),
    ]);
    fill(list,
      table(["Run", "Name", "Kind", "Status", "Verdict", "Points", "Clean Qf", "Origin", "Operator", "Created"], rows, "There are no runs yet."),
      runs.length === limit && limit < 10000 && h("div", button("Show older", () => ((limit = Math.min(10000, 3 * limit)), load()))),
    );
  }
  await load();
  return {
    element: [heading(h("h1", "Runs"), link("#/compare", "Compare two", ".button")), list],
    onEvent: load,
    onLive: (live) => live.runs.forEach((run) => counts.has(run.id) && fill(counts.get(run.id), count(run))),
  };
}
