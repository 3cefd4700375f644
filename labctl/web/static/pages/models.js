import { BASE, get, may, post } from "../api.js";
import { badge, button, card, field, figures, fill, h, heading, input, link, select, table } from "../dom.js";
import { SIGNALS, hertz, qf, trimmed, when } from "../format.js";
import { axes, plotCanvas } from "../plot.js";

const STEPS = 60;

const radar = (model) => `${hertz(model.carrier_hz)} (${model.working_band_hz.map((edge) => hertz(edge)).join(" to ")})`;

function curve() {
  let [line, chosen] = [[], null];
  const canvas = plotCanvas(".flat", "Predicted Qf against ISR", 14, (pen, box) => {
    if (!line.length) return;
    const [low, width] = [line[0].isr_db, line.at(-1).isr_db - line[0].isr_db || 1];
    const place = (point, key) => [box.left + ((point.isr_db - low) / width) * box.width, box.top + (1 - point[key]) * box.height];
    const shares = [0, 0.2, 0.4, 0.6, 0.8, 1];
    pen.fillStyle = "#e7edf2";
    for (const share of shares) pen.fillRect(box.left, box.top + share * box.height, box.width, 1);
    const trace = (places) => (pen.beginPath(), places.forEach((xy) => pen.lineTo(...xy)));
    trace([...line.map((point) => place(point, "qf_high")), ...line.map((point) => place(point, "qf_low")).reverse()]);
    Object.assign(pen, { fillStyle: "#1769aa2b" }).fill();
    trace(line.map((point) => place(point, "qf_predicted")));
    Object.assign(pen, { strokeStyle: "#1769aa", lineWidth: 2 }).stroke();
    pen.beginPath();
    pen.arc(...place(chosen, "qf_predicted"), 5, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: "#c62828" }).fill();
    const step = [0.5, 1, 2, 5, 10, 20, 50].find((size) => width / size <= 8) ?? 100;
    const levels = Array.from({ length: 9 }, (_, k) => (Math.ceil(low / step) + k) * step).filter((level) => level <= low + width);
    const across = levels.map((level) => [(level - low) / width, trimmed(level)]);
    axes(pen, box, "ISR (dB)", across, "Predicted Qf", shares.map((share) => [share, share.toFixed(1)]));
  });
  canvas.show = (...shown) => (([line, chosen] = shown), canvas.redraw());
  return canvas;
}

function whatIf(model) {
  const signal = select(Object.keys(model.ranges).map((name) => [name, SIGNALS[name]]));
  const [frequency, bandwidth, period, isr] = [input(hertz(model.carrier_hz)), input(), input(), input("", { type: "range", step: 0.5 })];
  const [answer, plot] = [h("div.stack"), curve()];
  let asked = 0;
  async function ask() {
    const [low, high] = model.ranges[signal.value].isr_db;
    const shape = { bandwidth_hz: bandwidth.value || undefined, period_s: period.value || undefined };
    const levels = [Number(isr.value), ...Array.from({ length: STEPS + 1 }, (_, k) => low + ((high - low) * k) / STEPS)];
    const queries = levels.map((isr_db) => ({ signal: signal.value, frequency_hz: frequency.value, isr_db, ...shape }));
    const mine = ++asked;
    try {
      const [chosen, ...line] = await post("/predictions", { model: model.model, queries });
      if (mine !== asked) return;
      fill(answer,
        figures([["ISR", `${trimmed(chosen.isr_db)} dB`], ["Predicted Qf", qf(chosen.qf_predicted)], ["90% interval", `${qf(chosen.qf_low)} to ${qf(chosen.qf_high)}`]]),
        chosen.extrapolated && h("p.notice", "This lies outside what the model was trained on."),
      );
      plot.show(line, chosen);
    } catch (error) {
      if (mine !== asked) return;
      fill(answer, h("p.notice.bad", error.message.split("\n")[0].replace(/^queries\[1\][.:] ?/, "")));
      plot.show([], null);
    }
  }
  signal.onchange = () => {
    const [{ isr_db: [min, max], period_s: [periodS] }, [widthHz]] = [model.ranges[signal.value], model.bandwidths_hz[signal.value]];
    Object.assign(isr, { min, max, value: (min + max) / 2 });
    Object.assign(bandwidth, { value: widthHz ? hertz(widthHz) : "", disabled: !widthHz });
    Object.assign(period, { value: periodS ? `${trimmed(periodS * 1e6)} us` : "", disabled: !periodS });
    ask();
  };
  frequency.onchange = bandwidth.onchange = period.onchange = isr.oninput = ask;
  signal.onchange();
  const fields = h("div.fields", field("Signal", signal), field("Frequency", frequency), field("Bandwidth", bandwidth), field("Period", period));
  return card(heading([h("h2", `What if, by model ${model.model}`), model.origins.map(badge)], h("span.soft", `Radar at ${radar(model)}`)),
    model.excluded_runs.length > 0 && h("p.notice", `This model was trained on run ${model.excluded_runs.join(", ")}, which has been excluded.`),
    h("div.halves", h("div.stack", fields, field("ISR", isr), answer),
    h("figure", plot, h("figcaption", "The band is the 90% interval. It is wider for a signal that was not swept."))));
}

export async function modelsPage() {
  const [trial, list, networks, status] = [h("div"), h("section.card"), h("div"), h("span.soft")];
  let chosen = null;
  const change = (label, route, body) => may("operator") && button(label, () => post(route, body).then(() => load()), ".small");
  const state = (m) => h("span", { title: m.decision }, m.active ? h("span.badge.pass", m.pinned ? "pinned" : m.default ? "default" : "active") : "–",
    m.excluded_runs.length > 0 && h("span.soft", ` run ${m.excluded_runs.join(", ")} excluded`));
  const actions = (m) => [
    m.active ? change(m.pinned ? "Unpin" : "Pin", `/models/${m.model}/use`, { pinned: !m.pinned }) : change("Use", `/models/${m.model}/use`),
    m.active && m.replaced && change("Roll back", `/models/${m.model}/rollback`),
    Object.assign(link(`${BASE}/models/${m.model}/model.json`, "Export"), { download: `model-${m.model}.json` }),
  ];
  async function load(wanted = chosen) {
    const all = (await get("/models")).reverse();
    const models = all.filter((m) => m.kind === "sar");
    const model = models.find((m) => m.model === wanted) ?? models.find((m) => m.default);
    if (model && model.model !== chosen) fill(trial, whatIf(model));
    [chosen, trial.hidden] = [model?.model, !model];
    const rows = models.map((m) => [
      m.model, state(m), radar(m), m.origins.map(badge), m.runs.join(", "), m.training_points, m.rmse.toFixed(4), m.r2?.toFixed(4) ?? "–",
      m.unseen_frequencies?.rmse.toFixed(4) ?? "–", when(m.created_at),
      h("div.row", button(m === model ? "Shown" : "Try it", () => load(m.model), m === model ? ".small.chosen" : ".small"), actions(m)),
    ]);
    const header = ["Model", "State", "Radar", "Origin", "Runs", "Points", "Test RMSE", "Test R²", "Unseen RMSE", "Trained", ""];
    fill(list, table(header, rows, "There is no model of Qf yet. One is trained when a run finishes."));
    const others = all.filter((m) => m.kind === "rcs").map((m) => [
      m.model, state(m), m.origins.map(badge), m.runs.join(", "), m.sweeps, `${m.test_error_db.toFixed(2)} dB`,
      `${m.gtd_test_error_db.toFixed(2)} dB`, when(m.created_at), h("div.row", actions(m)),
    ]);
    const columns = ["Model", "State", "Origin", "Runs", "Sweeps", "Back-test error", "Centres alone", "Trained", ""];
    fill(networks, card("Networks that extrapolate RCS", table(columns, others))).hidden = !others.length;
  }
  await load();
  return {
    element: [heading(h("h1", "Models"), status, may("operator") && button("Train on the latest runs", () => post("/trainings"))), trial, list, networks],
    async onEvent({ subject, kind, message }) {
      if (subject === "model") await load();
      if (subject !== "training") return;
      fill(status, kind === "finished" ? "" : `Training ${kind}${message && `: ${message}`}`);
      if (kind === "finished") await load(null);
    },
  };
}
