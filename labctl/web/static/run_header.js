// What every run's view begins with, and how it keeps up with the run.

import { BASE, get, halt, may, post } from "./api.js";
import { badge, button, complain, h, heading, link, refill } from "./dom.js";

export const isActive = (run) => ["queued", "running"].includes(run.status);
export const onBench = (run) => run.bench !== "none";

export function runActions(run, style = "") {
  if (!may("operator")) return [];
  const act = (label, verb, send) => button(label, () => send(`/runs/${run.id}/${verb}`), style);
  const end = async (route) => {
    const { message } = await halt(route);
    if (message.startsWith("RF MAY")) throw new Error(message);
  };
  const refused = !onBench(run) && run.status === "failed";
  return [
    run.status === "running" && !run.manual && onBench(run) && act("Pause", "pause", end),
    !isActive(run) && run.status !== "finished" && !run.manual && !refused && act("Resume", "resume", post),
    (isActive(run) || run.status === "paused") && act("Cancel", "cancel", end),
  ];
}

/** `update` is given the run as it now stands. Calls never overlap. */
export function runHeader(detail, title, update) {
  const [top, notices, bar] = [h("div"), h("div.stack"), h("progress")];
  let [loading, wanted] = [false, null];

  async function load(latest) {
    wanted = latest;
    while (wanted && !loading) {
      const asked = wanted;
      [wanted, loading] = [null, true];
      try {
        await update(asked);
      } finally {
        loading = false;
      }
    }
  }

  function draw(run, begun) {
    header.run = run;
    refill(top, [run.status, run.verdict, run.origin, begun], () => heading(
      [h(title, title === "h1" ? run.name : link(`#/runs/${run.id}`, run.name)), h("span.soft", `Run ${run.id}`),
        badge(run.status), badge(run.verdict), badge(run.origin)],
      runActions(run),
      begun && h("a.button", { href: `${BASE}/runs/${run.id}/report.html`, target: "_blank" }, "Report"),
    ));
    const message = run.message.includes("before its end") ? "" : run.message;
    const unconfirmed = isActive(run) ? 0 : run.points_unconfirmed;
    refill(notices, [message, run.warnings, unconfirmed], () => [
      unconfirmed > 0 && h("p.notice", `${unconfirmed} of its points are unconfirmed, and neither train nor pass. The map shows them pale.`),
      message && h(`p.notice${{ failed: ".bad", finished: ".good" }[run.status] ?? ""}`, message),
      run.warnings.map((warning) => h("p.notice", `Warning: ${warning}.`)),
    ]);
    notices.hidden = !notices.childElementCount;
    Object.assign(bar, { max: run.points_total || 1, value: run.points_done });
  }

  const header = {
    run: detail, top, notices, bar, load, draw,
    onLive(live) {
      const [run, now] = [header.run, live.runs.find((other) => other.id === detail.id)];
      if (now && JSON.stringify(now) !== JSON.stringify(run)) load(now).catch(complain);
      // Its end may have been missed, as when the daemon was away.
      if (!now && isActive(run) && !loading) get(`/runs/${detail.id}`).then(load).catch(complain);
    },
    async onEvent(event) {
      if (event.subject === "run" && event.subject_id === detail.id) await load(await get(`/runs/${detail.id}`));
    },
  };
  return header;
}
