import { call, get, may } from "../api.js";
import { badge, button, fill, h, heading, link, table } from "../dom.js";
import { when } from "../format.js";

/** With `reload`, it has every column and the buttons. */
export function scheduleTable(schedules, reload) {
  function row(schedule) {
    const active = schedule.enabled && !schedule.for_another_bench;
    const next = active ? when(schedule.next_at, schedule.timezone) : h("span.badge.paused", schedule.enabled ? "for another bench" : "disabled");
    const brief = [schedule.name, schedule.cron ? h("code", schedule.cron) : "Once", next, schedule.timezone];
    if (!reload) return brief;
    const act = (label, method, body) => button(label, () => call(method, `/schedules/${schedule.id}`, body).then(reload), ".small");
    const remove = () => confirm(`Remove the schedule ${schedule.name}?`) && call("DELETE", `/schedules/${schedule.id}`).then(reload);
    const actions = [act(active ? "Disable" : "Enable here", "PATCH", { enabled: !active }), button("Remove", remove, ".small")];
    return [...brief, schedule.points, schedule.last_outcome || "–", schedule.operator, may("operator") && h("div.row", actions)];
  }
  const header = ["Name", "When", "Next", "Time zone", ...(reload ? ["Points", "Last time", "Made by", ""] : [])];
  return table(header, schedules.map(row), "Nothing is scheduled.");
}

export async function schedulesPage() {
  const list = h("section.card");
  const load = async () => fill(list, scheduleTable(await get("/schedules"), load));
  await load();
  const rules = "A firing is skipped while its last run is unfinished. In quiet hours and holds, its run waits in the queue.";
  return {
    element: [heading(h("h1", "Schedules"), may("operator") && link("#/new", "New campaign", ".button.primary")), list, h("p.soft", rules)],
    onEvent: load,
  };
}
