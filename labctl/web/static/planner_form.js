// The choice of a planner, with its options and the limit that gives its verdict.

import { card, field, fill, h, input, select } from "./dom.js";

const optional = (placeholder, options = {}) => input("", { placeholder, ...options });
const typed = (control) => control.value.trim() || undefined;
const share = (control) => typed(control)?.replace(",", ".");

/** One ISR, or corners such as "8 GHz: 25 dB; 8.5 GHz: 0 dB". */
function limitLine(text) {
  if (!/[:;]/.test(text ?? "")) return text;
  return text.split(";").filter((corner) => corner.trim()).map((corner) => {
    const [frequency, isr_db, more] = corner.split(":");
    if (isr_db === undefined || more !== undefined) throw new Error(`Limit line: "${corner.trim()}" is not a corner such as "8 GHz: 25 dB".`);
    return { frequency, isr_db };
  });
}

function grid() {
  const [minQf, maxIsr] = [optional("None"), optional("Any")];
  return {
    about: "Measures every point of the sweeps. A least Qf gives the run a verdict.",
    fields: [field("Least Qf", minQf), field("Up to an ISR of", maxIsr)],
    value: () => ({ limit: typed(minQf) ? [{ min_qf: share(minQf), max_isr_db: typed(maxIsr) }] : [] }),
  };
}

function threshold() {
  const [qf, resolution, limit, margin] = [input("0.5"), input("1 dB"), optional("10 dB, or 8 GHz: 25 dB; 9 GHz: 0 dB"), optional("0 dB")];
  return {
    about: "At each frequency, finds the ISR at which Qf falls to this value. A limit line gives the run a verdict.",
    fields: [field("Qf at the threshold", qf), field("Resolution", resolution), field("Limit line", limit, ".wide"), field("Margin", margin)],
    value: () => ({ threshold: { qf: share(qf), resolution: typed(resolution), limit: limitLine(typed(limit)), margin: typed(margin) } }),
  };
}

function adaptive() {
  const [budget, accuracy] = [optional("A quarter", { type: "number", min: 1 }), optional("None")];
  return {
    about: "Measures the points that a model is least sure of, until the budget is spent or the RMSE is reached.",
    fields: [field("Budget, in points", budget), field("Stop at an RMSE of", accuracy)],
    value: () => ({ adaptive: { budget: typed(budget), accuracy: share(accuracy) } }),
  };
}

export function plannerForm(onChange) {
  const planners = { grid: grid(), threshold: threshold(), adaptive: adaptive() };
  const choice = select([["grid", "Grid"], ["threshold", "Threshold"], ["adaptive", "Adaptive"]]);
  const options = Object.entries(planners).flatMap(([name, { fields }]) => fields.map((element) => [name, element]));
  const about = h("p.soft");
  function show() {
    for (const [name, element] of options) element.hidden = name !== choice.value;
    fill(about, planners[choice.value].about);
  }
  show();
  choice.onchange = () => (show(), onChange());
  return {
    element: card("Planner and limit", h("div.fields", field("Planner", choice), options.map(([, element]) => element)), about),
    name: () => choice.value,
    value: () => ({ planner: choice.value, ...planners[choice.value].value() }),
  };
}
