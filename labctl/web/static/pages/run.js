import { BASE, get } from "../api.js";
import { badge, card, facts, fill, h, link, table } from "../dom.js";
import { hertz, when } from "../format.js";
import { runView } from "../run_view.js";

function setUp(run) {
  const { scene, radar, echo_level: echoDbm } = run.campaign;
  return facts([
    ["Operator", run.operator || "–"],
    ["Started", when(run.started_at)],
    run.schedule && ["Schedule", link("#/schedules", `Schedule ${run.schedule}`)],
    scene && ["Scene", scene],
    echoDbm !== undefined && ["Echo level", `${echoDbm} dBm`],
    ["Radar profile", `${hertz(radar.carrier)}, ${hertz(radar.bandwidth)} chirp`],
    ...Object.entries(run.provenance?.instruments ?? {}).map(([role, { model, serial, firmware }]) => [
      role[0].toUpperCase() + role.slice(1),
      [model, h("span.soft", ` · serial ${serial}, firmware ${firmware}`)],
    ]),
  ]);
}

function files(run) {
  const file = (route, text) => h("a.button", { href: `${BASE}/runs/${run.id}/${route}`, download: `run-${run.id}-${route}` }, text);
  return h("div.row",
    ["csv", "xlsx", "parquet", "mat"].map((form) => file(`export.${form}`, form === "parquet" ? "Parquet" : form.toUpperCase())),
    run.provenance?.bench && file("scpi.log", "SCPI log"),
    file("junit.xml", "JUnit"),
    link(`#/compare/${run.id}`, "Compare", ".button"),
  );
}

export async function runPage(runId) {
  const [view, details] = [await runView(Number(runId)), h("div.stack")];
  async function load(run) {
    const judgement = await get(`/runs/${runId}/verdict`);
    const limits = judgement?.limits.map((limit) => [limit.name, badge(limit.verdict), limit.points, limit.detail]);
    const outcomes = { scored: "Scored", no_image: "No image (Qf 0)", bench_fault: "Bench fault", not_tested: "Not tested" };
    const counts = facts(Object.entries(outcomes).map(([key, name]) => [name, run.outcomes[key]]));
    fill(details,
      limits && card("Limits", table(["Limit", "Verdict", "Points", "Why"], limits)),
      h("div.halves", card("Set-up", setUp(run)), h("div.stack", card("Download", files(run)), run.status !== "running" && card("Outcomes", counts))),
    );
  }
  await load(view.detail);
  return {
    element: [view.element, details],
    onLive: view.onLive,
    async onEvent(event) {
      if (event.subject !== "run" || event.subject_id !== Number(runId)) return;
      await Promise.all([view.onEvent(event), get(`/runs/${runId}/provenance`).then(load)]);
    },
  };
}
