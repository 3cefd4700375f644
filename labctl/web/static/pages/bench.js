// The first page: what is on the bench, what is waiting, and what is scheduled.

import { call, get, halt, may } from "../api.js";
import { badge, button, card, fill, h, heading, link, refill, table } from "../dom.js";
import { isActive, onBench, runActions } from "../run_header.js";
import { runView } from "../run_view.js";
import { scheduleTable } from "./schedules.js";

export async function benchPage() {
  const [current, queue, schedules, holding] = [h("div"), h("div"), h("div"), h("div.row")];
  let [view, viewed] = [null, null];

  async function watch(runId) {
    if (runId === viewed) return;
    viewed = runId;
    const made = await runView(runId, "h2");
    if (viewed === runId) fill(current, (view = made).element);
  }

  const loadSchedules = async () => fill(schedules, scheduleTable(await get("/schedules")));
  const [recent, { bench }] = await Promise.all([get("/runs?limit=50"), get("/live")]);
  // Another bench's run must not be shown beside this one's stop button.
  const here = (run) => run.bench === bench?.name;
  const latest = recent.find((run) => run.started_at && here(run)) ?? recent.find((run) => !onBench(run) || !isActive(run));
  const first = h("p.empty", "Nothing has been measured yet. ", may("operator") && link("#/new", "Start a campaign."));
  await Promise.all([latest ? watch(latest.id) : fill(current, card("No runs", first)), loadSchedules()]);

  function queueRow(run, position, all) {
    const top = Math.min(100, Math.max(...all.map((other) => other.priority)) + 1);
    const raise = may("operator") && run.status === "queued" && all.slice(0, position).some((r) => r.status === "queued");
    const actions = [raise && button("Run next", () => call("PATCH", `/runs/${run.id}`, { priority: top }), ".small"), runActions(run, ".small")];
    return [run.id, link(`#/runs/${run.id}`, run.name), badge(run.status), run.manual ? "Manual" : run.points_total, run.manual ? "" : run.priority, h("div.row", actions)];
  }

  return {
    element: [
      heading(h("h1", "Bench"), holding, may("operator") && link("#/new", "New campaign", ".button.primary")),
      current,
      h("div.halves", card("Queue", queue), card(heading(h("h2", "Schedules"), link("#/schedules", "Manage")), schedules)),
    ],
    async onLive(live) {
      const state = live.runs.map(({ id, status, priority }) => [id, status, priority]);
      refill(queue, state, () => table(["Run", "Name", "Status", "Points", "Priority", ""], live.runs.map(queueRow), "The queue is empty."));
      const canHold = may("operator") && live.bench && !live.bench.hold;
      const canSwitchOff = may("operator") && live.bench && live.bench.rf !== "live";
      refill(holding, [canHold, canSwitchOff], () => [
        canSwitchOff && button("Switch RF off", () => halt("/bench/off")),
        canHold && button("Hold for maintenance", () => call("PUT", "/bench/hold", { reason: "the bench is held for maintenance" })),
      ]);
      const running = live.runs.find((run) => run.status === "running" && here(run));
      if (running) await watch(running.id);
      view?.onLive(live);
    },
    async onEvent(event) {
      if (event.subject === "schedule") await loadSchedules();
      const starts = event.subject === "run" && event.kind === "running";
      if (starts && here(await get(`/runs/${event.subject_id}`))) await watch(event.subject_id);
      await view?.onEvent(event);
    },
  };
}
