import { BASE, get } from "../api.js";
import { badge, card, complain, facts, fill, h, link, table } from "../dom.js";
import { hertz, when } from "../format.js";
import { runView } from "../run_view.js";
import { thresholdsCard } from "../threshold_plot.js";

const REDRAW_MS = 1000;

function setUp(run) {
  const { scene, radar, planner, echo_level: echoDbm, vna, background } = run.campaign;
  return facts([
    ["Operator", run.operator || "–"],
    ["Started", when(run.started_at)],
    run.schedule && ["Schedule", link("#/schedules", `Schedule ${run.schedule}`)],
    scene && ["Scene", scene],
    echoDbm !== undefined && ["Echo level", `${echoDbm} dBm`],
    planner && ["Planner", planner],
    radar && (run.origin === "imported" ? ["Carrier", hertz(radar.carrier)] : ["Radar profile", `${hertz(radar.carrier)}, ${hertz(radar.bandwidth)} chirp`]),
    run.timings.length > 0 && ["LFM timing", "The worst that a search found; see the report"],
    radar && ["Scoring profile", run.scoring_profile],
    vna && ["Sweep", `${vna.trace}, ${vna.points} points at ${vna.power} dBm`],
    background && ["Background", vna ? link(`#/runs/${background}`, `Run ${background}`) : background],
    ...Object.entries(run.conditions),
    ...Object.entries(run.provenance?.instruments ?? {}).map(([role, { model, serial, firmware }]) => [
      role === "vna" ? "VNA" : role[0].toUpperCase() + role.slice(1),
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
    run.kind === "sar" && link(`#/compare/${run.id}`, "Compare", ".button"),
  );
}

export async function runPage(runId) {
  const [view, details] = [await runView(Number(runId)), h("div.stack")];
  const thresholds = h("div", { hidden: !view.detail.campaign.threshold });
  let [drawnAt, drawing] = [null, Promise.resolve()];
  /** One request at a time, so that an older answer cannot replace a newer. */
  function drawThresholds() {
    drawnAt = Infinity;
    drawing = drawing
      .then(async () => {
        const found = await get(`/runs/${runId}/thresholds`);
        const scrolled = thresholds.querySelector(".long")?.scrollTop ?? 0;
        fill(thresholds, thresholdsCard(found)).querySelector(".long").scrollTop = scrolled;
      })
      .catch(complain)
      .finally(() => (drawnAt = Date.now()));
    return drawing;
  }
  async function load(run) {
    if (!thresholds.hidden) await drawThresholds();
    const judgement = await get(`/runs/${runId}/verdict`);
    const limits = judgement?.limits.map((limit) => [[limit.name, h("div.soft", limit.scope)], badge(limit.verdict), limit.points, limit.detail]);
    const outcomes = { scored: "Scored", no_image: "No image (Qf 0)", bench_fault: "Bench fault", not_tested: "Not tested" };
    const counts = facts(Object.entries(outcomes).map(([key, name]) => [name, run.outcomes[key]]).concat([["Unconfirmed", run.points_unconfirmed]]));
    fill(details,
      limits && card("Limits", table(["Limit", "Verdict", "Points", "Why"], limits)),
      h("div.halves", card("Set-up", setUp(run)), h("div.stack", card("Download", files(run)), run.kind === "sar" && run.status !== "running" && card("Outcomes", counts))),
    );
  }
  await load(view.detail);
  return {
    element: [view.element, thresholds, details],
    onLive(live) {
      view.onLive(live);
      const running = live.runs.some((run) => run.id === Number(runId) && run.status === "running");
      if (running && !thresholds.hidden && Date.now() - drawnAt > REDRAW_MS) drawThresholds();
    },
    async onEvent(event) {
      if (event.subject !== "run" || event.subject_id !== Number(runId)) return;
      await Promise.all([view.onEvent(event), get(`/runs/${runId}/provenance`).then(load)]);
    },
  };
}
