// Building elements. Strings become text nodes, never markup, so names from records stay text.

function fill(element, children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, ...children);
}

/** Replace an element's children. Lists are flattened; false and null are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** `el("p.note", {onclick, "--i": 2}, "text", child)`. The attributes may be left out. */
export function el(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), contents);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, ...contents) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), contents);
}

const ICONS = {
  back: "M15 5l-7 7 7 7",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9.5a2.5 2.5 0 1 0 .01 0",
  first: "M7 5v14M18 5l-7 7 7 7",
  graph: "M4 4v16h16M8 15l4-5 3 3 5-7",
  help: "M12 2.5a9.5 9.5 0 1 0 .01 0M9.2 9.5c0-3.5 5.6-3.5 5.6 0 0 2-2.8 2-2.8 4M12 17v.1",
  hint: "M9 18h6M10 21.5h4M9 15c0-2-3-3-3-6.5a6 6 0 0 1 12 0c0 3.5-3 4.5-3 6.5z",
  last: "M17 5v14M6 5l7 7-7 7",
  next: "M9 5l7 7-7 7",
  pause: "M8 5v14M16 5v14",
  play: "M7 4.5v15l12-7.5z",
  scores: "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3",
  undo: "M8 5L3.5 9.5 8 14M4 9.5h10.5a5.2 5.2 0 0 1 0 10.4H10",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/** A button, or with `href` a link that looks like one. `kind` adds classes; `key` is its shortcut. */
export function button(label, { symbol, kind, key, ...attributes } = {}) {
  const tag = attributes.href ? "a" : "button";
  const shortcut = key ? { "aria-keyshortcuts": key, title: `${label} (${key})` } : {};
  const bare = kind?.endsWith("bare");
  return el(
    `${tag}.button${kind ? `.${kind}` : ""}`,
    { type: tag === "button" && "button", "aria-label": bare && label, ...shortcut, ...attributes },
    symbol && icon(symbol),
    !bare && el("span", label),
  );
}

/** A `disabled` button would drop the focus. This one keeps it, and input.js keeps clicks from it. */
export function enable(control, enabled) {
  control.ariaDisabled = String(!enabled);
}

/** For a button with a shortcut. It keeps its children unless they change, so that a click under way still lands. */
export function relabel(control, label, symbol) {
  if (control.textContent === label) return;
  put(control, icon(symbol), el("span", label)).title = `${label} (${control.ariaKeyShortcuts})`;
}

/** Each of `values` is shown as the one of `texts` in its place. */
export function select(label, values, texts, chosen, onChange) {
  const onchange = (event) => onChange(values[event.target.selectedIndex]);
  const choices = texts.map((text, index) => el("option", { selected: values[index] === chosen }, text));
  return el("label.field.across", el("span", label), el("select", { onchange }, choices));
}

export function table(headings, rows, totals) {
  const head = headings.map((heading) => el("th", { scope: "col" }, heading));
  return el("table.sheet", el("thead", el("tr", head)), el("tbody", rows), totals && el("tfoot", totals));
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalised(text) + (/[.?!]$/.test(text) ? "" : ".");

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = sentence(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 7000);
}
