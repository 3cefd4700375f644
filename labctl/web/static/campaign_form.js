// The fields of a campaign, or its files, as the body of a request.

import { post } from "./api.js";
import { button, card, field, h, heading, input, select } from "./dom.js";
import { SIGNALS } from "./format.js";
import { plannerForm } from "./planner_form.js";

const SMALL_RADAR = { pulse_width: "2 us", range: "1 km", image_rows: 96, image_columns: 96 };

async function uploaded(files) {
  const ids = await Promise.all(files.map((file) => post("/uploads", file)));
  return Object.fromEntries(files.map((file, k) => [file.name, ids[k].id]));
}

async function textOf(file) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or gone; choose it again.`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name}: is not UTF-8 text; save it with the UTF-8 encoding`);
  }
}

function listed(label, text) {
  if (text.includes(";")) return text.split(";");
  if (/\d,\d/.test(text)) throw new Error(`${label}: the comma in "${text}" is ambiguous; put ; between values, or write a decimal point.`);
  return text.split(",");
}

/** With no end, the first field holds one value or a list. */
function span(label, ...values) {
  const [start, stop, step] = values.map((value) => input(value));
  stop.placeholder = "None, for a; b; c";
  return {
    fields: [field(`${label} from`, start), field(`${label} to`, stop), field(`${label} step`, step)],
    step,
    value: () => (stop.value.trim() ? { start: start.value, stop: stop.value, step: step.disabled ? undefined : step.value } : listed(label, start.value)),
  };
}

function sweepForm(remove) {
  const [signal, bandwidth, period] = [select(Object.entries(SIGNALS)), input("100 MHz"), input("20 us")];
  const [frequency, isr] = [span("Frequency", "8.4 GHz", "9.6 GHz", "100 MHz"), span("ISR", "-10 dB", "25 dB", "5 dB")];
  signal.onchange = () => ([bandwidth.disabled, period.disabled] = [signal.value === "cw", signal.value !== "lfm"]);
  signal.onchange();
  const element = h("div.sweep.stack",
    h("div.fields", field("Signal", signal), field("Bandwidth", bandwidth), field("Period", period), frequency.fields, isr.fields),
    remove && heading("", button("Remove", () => element.remove(), ".small")),
  );
  element.isrStep = isr.step;
  element.value = () => ({
    signal: signal.value,
    frequency: frequency.value(),
    isr_db: isr.value(),
    ...(bandwidth.disabled ? {} : { bandwidth: bandwidth.value }),
    ...(period.disabled ? {} : { period: period.value }),
  });
  return element;
}

/** A list whose last choice is a file of the user's. */
function choiceOrFile(label, choices, accept) {
  const [choice, file] = [select([...choices, ["file", "From a file…"]]), input("", { type: "file", accept })];
  const fileField = Object.assign(field(`${label} file`, file, ".wide"), { hidden: true });
  choice.onchange = () => (fileField.hidden = choice.value !== "file");
  function files() {
    if (choice.value === "file" && !file.files.length) throw new Error(`Choose the ${label.toLowerCase()}'s file.`);
    return choice.value === "file" ? [...file.files] : [];
  }
  return { fields: [field(label, choice), fileField], files, value: () => files()[0]?.name ?? choice.value };
}

export function fieldsForm() {
  const [name, echo, repeats] = [input("X-band survey"), input("", { placeholder: "The bench's" }), input("1", { type: "number", min: 1 })];
  const retrain = select([["yes", "Afterwards"], ["no", "No"]]);
  const scene = choiceOrFile("Scene", [["harbour", "Harbour"], ["farmland", "Farmland"], ["reflectors", "Reflectors"]], "");
  const radar = choiceOrFile("Radar", [["default", "Default, 500 px"], ["small", "Small, 96 px"]], ".toml");
  const sweeps = h("div.stack", sweepForm(false));
  // The threshold planner has a resolution in place of the step.
  const suitSweeps = () => [...sweeps.children].forEach((sweep) => (sweep.isrStep.disabled = planner.name() === "threshold"));
  const planner = plannerForm(suitSweeps);
  const element = h("div.stack",
    card("Set-up", h("div.fields", field("Name", name, ".wide"), scene.fields, radar.fields, field("Echo level", echo), field("Repeats", repeats), field("Retrain", retrain))),
    card(heading(h("h2", "Sweeps"), button("Add a sweep", () => (sweeps.append(sweepForm(true)), suitSweeps()), ".small")), sweeps),
    planner.element,
  );
  element.body = async () => ({
    source: "The form",
    files: await uploaded([...scene.files(), ...radar.files()]),
    campaign: {
      name: name.value,
      scene: scene.value(),
      radar: { default: {}, small: SMALL_RADAR }[radar.value()] ?? radar.value(),
      echo_level: echo.value.trim() || null,
      repeats: repeats.value,
      retrain: retrain.value === "yes",
      sweep: [...sweeps.children].map((sweep) => sweep.value()),
      ...planner.value(),
    },
  });
  return element;
}

export function filesForm() {
  const [campaign, others] = [input("", { type: "file", accept: ".toml" }), input("", { type: "file", multiple: true })];
  const element = card("Campaign file", h("div.fields", field("The campaign", campaign, ".wide"), field("The scene and radar files that it names", others, ".wide")));
  element.body = async () => {
    const [file] = campaign.files;
    if (!file) throw new Error("Choose the campaign's file.");
    const [text, files] = [await textOf(file), await uploaded([...others.files])];
    // A browser gives no folders, so each quoted path in the campaign is matched by its last part.
    for (const [, quote, path] of text.matchAll(/(["'])([^"'\n]+)\1/g)) {
      const id = files[path.split(/[\\/]/).at(-1)];
      if (id) files[quote === '"' ? path.replaceAll("\\\\", "\\") : path] = id;
    }
    return { source: file.name, campaign: text, files };
  };
  return element;
}

export function savedForm(saved) {
  const choice = select(saved.map(({ id, name, operator }) => [id, `${name} (${id}, by ${operator})`]));
  const element = card("Saved campaign", h("div.fields", field("Campaign", choice, ".wide")));
  element.body = async () => ({ campaign: Number(choice.value) });
  return element;
}
