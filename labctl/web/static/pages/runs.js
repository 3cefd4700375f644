import { get } from "../api.js";
import { badge, button, fill, h, heading, link, table } from "../dom.js";
import { qf, when } from "../format.js";

const PAGE = 50;

export async function runsPage() {
  const list = h("section.card.stack");
  let limit = PAGE;
  async function load() {
    const runs = await get(`/runs?limit=${limit}`);
    const rows = runs.map((run) => [
      run.id, link(`#/runs/${run.id}`, run.name), badge(run.status), badge(run.verdict), `${run.points_done} / ${run.points_total}`,
      qf(run.clean_qf), run.origin, run.operator, when(run.created_at),
    ]);
    fill(list,
      table(["Run", "Name", "Status", "Verdict", "Points", "Clean Qf", "Origin", "Operator", "Created"], rows, "There are no runs yet."),
      runs.length === limit && limit < 10000 && h("div", button("Show older", () => ((limit = Math.min(10000, 3 * limit)), load()))),
    );
  }
  await load();
  return { element: [heading(h("h1", "Runs"), link("#/compare", "Compare two", ".button")), list], onEvent: load };
}
