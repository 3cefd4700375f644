import { get, post } from "../api.js";
import { fieldsForm, filesForm, savedForm } from "../campaign_form.js";
import { button, card, facts, field, fill, h, heading, input, select } from "../dom.js";
import { bytes, duration } from "../format.js";

function describe(estimate) {
  const sar = estimate.input_peak_dbm !== null;
  return [
    facts([
      ["Points", sar ? `${estimate.points}, and ${estimate.references} references` : estimate.points],
      sar && ["Other captures", `At most ${estimate.controls} controls, and ${estimate.timing_captures} to find the worst timing`],
      ["Time", duration(estimate.duration_s)],
      ["Disk", `${bytes(estimate.disk_bytes)} of ${bytes(estimate.free_bytes)} free`],
      sar && ["Peak at the radar", `${estimate.input_peak_dbm.toFixed(1)} dBm; limit ${estimate.input_limit_dbm} dBm`],
      ["Peak at the source", `${estimate.source_peak_dbm.toFixed(1)} dBm`],
      sar && ["Relay moves", estimate.relay_moves],
    ]),
    h("p.soft", `The time is from ${estimate.duration_basis}.`),
    estimate.warnings.map((warning) => h("p.notice", warning)),
  ];
}

// They outlast the page, so that a look at another does not lose the draft.
let drafts = null;

export async function campaignPage() {
  const saved = await get("/campaigns");
  const forms = { ...(drafts ??= { Form: fieldsForm(), File: filesForm() }), ...(saved.length ? { Saved: savedForm(saved) } : {}) };
  const [tabs, holder, result] = [h("div.row"), h("div"), h("div.stack")];
  const unchecked = () => fill(result, h("p.soft", "Checks every point against the bench's limits, with no RF."));
  // Pressing again after a lost reply then queues nothing more.
  let [form, key] = [null, null];
  const renewKey = () => (key = crypto.getRandomValues(new Uint32Array(4)).join("-"));
  function choose(name) {
    renewKey();
    fill(holder, (form = forms[name]));
    fill(tabs, Object.keys(forms).map((other) => button(other, () => choose(other), other === name ? ".chosen" : "")));
    unchecked();
  }
  choose("Form");
  holder.oninput = () => (unchecked(), renewKey());

  const timing = select([["now", "Now"], ["at", "Once, later"], ["cron", "Repeatedly"]]);
  const [at, cron, priority] = [input("", { type: "datetime-local" }), input("0 22 * * mon-fri"), input("0", { type: "number" })];
  priority.oninput = renewKey;
  const zone = input(Intl.DateTimeFormat().resolvedOptions().timeZone);
  const later = { at: field("At", at, ".wide"), cron: field("Minute, hour, day, month, weekday", cron, ".wide"), zone: field("Time zone", zone, ".wide") };

  /** A refusal stays beside the form, where it can be read while the field is mended. */
  const attempt = (work) => async () => {
    try {
      await work(await form.body());
    } catch (error) {
      fill(result, h("p.notice.bad", { role: "alert" }, error.message));
    }
  };
  const go = button("", attempt(async (body) => {
    if (timing.value === "now") {
      location.hash = `#/runs/${(await post("/runs", { ...body, priority: priority.value }, { "Idempotency-Key": key })).id}`;
    } else {
      const moment = timing.value === "at" ? { at: at.value } : { cron: cron.value };
      await post("/schedules", { ...body, ...moment, priority: priority.value, timezone: zone.value });
      location.hash = "#/schedules";
    }
  }), ".primary");
  timing.onchange = () => {
    for (const [name, element] of Object.entries(later)) element.hidden = timing.value === "now" || ![timing.value, "zone"].includes(name);
    go.textContent = timing.value === "now" ? "Start the run" : "Add the schedule";
  };
  timing.onchange();
  const dryRun = button("Dry run", attempt(async (body) => fill(result, describe(await post("/estimates", body)))));
  const save = button("Save for later", attempt(async (body) => {
    saved.push(await post("/campaigns", body));
    forms.Saved = savedForm(saved);
    choose(Object.keys(forms).find((name) => forms[name] === form) ?? "Saved");
    fill(result, h("p.notice.good", `Saved as campaign ${saved.at(-1).id}.`));
  }));
  return {
    element: [
      heading(h("h1", "New campaign"), tabs),
      h("div.sided", holder, h("div.stack",
        card(heading(h("h2", "What it would take"), dryRun), result),
        card("Start", h("div.fields", field("When", timing), field("Priority", priority), Object.values(later)), h("div.row", go, save)),
      )),
    ],
  };
}
