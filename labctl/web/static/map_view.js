// A run's map with its controls: the choice of waveform, of a cell, and of a closer look.
import { get } from "./api.js";
import { button, complain, fill, h, refill } from "./dom.js";
import { mapCanvas } from "./qf_map.js";

function waveformChooser(names, chosen, choose) {
  if (names.length <= 8) return names.map((name) => button(name, () => choose(name), `.small${name === chosen ? ".chosen" : ""}`));
  const options = names.map((name) => h("option", { selected: name === chosen }, name));
  return h("select", { ariaLabel: "Waveform", onchange: (event) => choose(event.target.value).catch(complain) }, options);
}

/** `style` gives a map its scale and layout. `onChoice` is given the map and its chosen cell, which is -1 if it has none. */
export function mapView(runId, { against, caption, style, onChoice }) {
  const [tabs, words, canvas] = [h("div.row"), h("figcaption"), mapCanvas((cell) => pick(cell).catch(complain))];
  // With nothing asked for, it shows the cell at which the daemon opens the map.
  let [map, asked, picked, chosen, canFollow, requests] = [null, {}, null, -1, false, 0];
  const settingOf = (cell) => ({ hz: map.frequencies_hz[map.cells.column[cell]], db: map.isrs_db[map.cells.row[cell]], point: map.cells.point[cell] });

  function pick(cell) {
    [asked.waveform, picked] = [map.waveform, settingOf(cell)];
    return draw();
  }

  function ask(query, setting = null) {
    [asked, picked] = [query, setting];
    return load();
  }

  function draw() {
    const cells = picked ? [...map.cells.point.keys()].map(settingOf) : [];
    const found = [cells.findIndex(({ point }) => point === picked.point), cells.findIndex(({ hz, db }) => hz === picked.hz && db === picked.db)];
    chosen = found.find((cell) => cell >= 0) ?? map.opening ?? -1;
    const [{ waveform, waveforms, merged }, close, strayed] = [map, "near_hz" in asked, canFollow && "waveform" in asked];
    refill(tabs, [waveforms, waveform, merged, close, strayed], () => [
      waveformChooser(waveforms, waveform, (name) => ask({ waveform: name })),
      h("span.grow"),
      merged && !close && button("Zoom in", zoom, ".small"),
      close && button("Zoom out", () => ask({ waveform }, picked), ".small"),
      strayed && button("Follow the latest", () => ask({}), ".small"),
    ]);
    fill(words, caption, merged && " Each cell holds several settings, and shows the worst.");
    canvas.show({ ...map, ...style(map), chosen });
    return onChoice(map, chosen);
  }

  async function zoom() {
    const [point] = chosen < 0 ? [] : await get(`/runs/${runId}/points?first=${map.cells.point[chosen]}&limit=1`);
    await ask({ waveform: map.waveform, near_hz: point?.frequency_hz ?? map.frequencies_hz[0] }, point && { point: point.index });
  }

  async function load(following = canFollow) {
    const mine = ++requests;
    const answer = await get(`/runs/${runId}/map?${new URLSearchParams({ ...asked, ...(against && { against }) })}`);
    if (mine !== requests) return;
    [map, canFollow] = [answer, following];
    await draw();
  }

  return { tabs, figure: h("figure", canvas, words), load };
}
