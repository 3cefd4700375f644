// Building blocks. Text always goes in as text, never as markup.

export function h(tag, ...parts) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  if (parts[0]?.constructor === Object) Object.assign(element, parts.shift());
  return fill(element, parts);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Refills only when `state` has changed, so that a button is not replaced in the middle of a click. */
export function refill(element, state, make) {
  const key = JSON.stringify(state);
  if (element.shows !== key) fill(element, make()).shows = key;
}

export function complain(error) {
  if (error.name === "AbortError") return; // its answer is no longer wanted
  document.querySelector(".toast")?.remove();
  const toast = h("div.notice.bad.toast", { role: "alert", onclick: () => toast.remove() }, error.message);
  document.body.append(toast);
  setTimeout(() => toast.remove(), 12000);
}

export function button(label, action, style = "") {
  const element = h(`button${style}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      complain(error);
    }
    element.disabled = false;
  };
  return element;
}

export const link = (href, text, style = "") => h(`a${style}`, { href }, text);
export const badge = (word) => word && h(`span.badge.${word}`, word.replace("_", " "));
export const field = (label, control, style = "") => h(`label${style}`, label, control);
export const input = (value = "", options = {}) => h("input", { value, ...options });
export const select = (choices) => h("select", choices.map(([value, text]) => h("option", { value }, text ?? value)));
export const heading = (title, ...actions) => h("div.row", title, h("span.grow"), actions);
export const card = (title, ...body) => h("section.card.stack", typeof title === "string" ? h("h2", title) : title, body);
export const facts = (pairs) => h("dl", pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]));
export const figures = (pairs) => h("div.figures", pairs.filter(Boolean).map(([name, value]) => h("div", h("b", value), h("span", name))));

export function table(header, rows, emptyText) {
  if (!rows.length) return h("p.empty", emptyText);
  const body = rows.map((row) => h("tr", row.map((cell) => h("td", cell))));
  return h("div.scroll", h("table", h("thead", h("tr", header.map((name) => h("th", name)))), h("tbody", body)));
}
