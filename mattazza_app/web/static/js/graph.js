// The chance of winning over a match. Lines are stretched SVG; text and markers are HTML, so they keep their size.

import { cardSymbol } from "./cards.js";
import { el, percent, put, svg } from "./dom.js";

const MOST_ROUND_LABELS = 10;
const MARKER_ROOM = 28;

/** CSS lengths near these rising percentages, far enough apart for a marker at any width. */
function spreadOut(wanted) {
  return wanted.map((_, place) => {
    const pushed = wanted.slice(0, place + 1).map((left, other) => `${left}% + ${(place - other) * MARKER_ROOM}px`);
    return `min(max(${pushed}), 100% - ${(wanted.length - 1 - place) * MARKER_ROOM}px)`;
  });
}

/** `onMistake(index)` is called when the marker of one of `mistakes` is pressed. */
export function graph(chances, mistakes, onMistake) {
  const across = (index) => (100 * index) / Math.max(1, chances.length - 1);
  const down = (chance) => 100 * (1 - Math.max(0, Math.min(1, chance)));
  const points = (errors) => chances.map((at, index) => `${across(index)},${down(at.win_chance + errors * at.error)}`);
  const spot = (index) => ({ "--x": `${across(index)}%`, "--y": `${down(chances[index].win_chance)}%` });

  const starts = [...chances.keys()].filter((index) => chances[index].round !== chances[index - 1]?.round);
  const labelled = starts.filter((_, place) => place % Math.ceil(starts.length / MOST_ROUND_LABELS) === 0);
  const grid = [0, 25, 50, 75, 100].map((y) => `M0 ${y}H100`).concat(starts.map((index) => `M${across(index)} 0V100`));
  const [first, last] = [chances[0], chances.at(-1)].map((at) => percent(at.win_chance));
  const lines = svg(
    "svg",
    {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `The chance of winning goes from ${first} to ${last}`,
    },
    svg("path", { class: "grid", d: grid.join("") }),
    svg("polygon", { class: "area", points: ["0,100", ...points(0), "100,100"].join(" ") }),
    svg("polygon", { class: "band", points: [...points(2), ...points(-2).reverse()].join(" ") }),
    svg("polyline", { class: "line", points: points(0).join(" ") }),
  );
  // Markers stand in a row above the graph, in order of play, each with a line to its point.
  const inOrder = [...mistakes.keys()].sort((one, other) => mistakes[one].moment - mistakes[other].moment);
  const lefts = spreadOut(inOrder.map((index) => across(mistakes[index].moment)));
  const markers = inOrder.map((index, place) => {
    const attributes = { type: "button", "aria-label": `Mistake ${index + 1}`, onclick: () => onMistake(index) };
    const marker = el("button.marker.centred", attributes, index + 1);
    return el("div.pin", { ...spot(mistakes[index].moment), "--left": lefts[place] }, marker);
  });

  const [cursor, reading] = [el("span"), el("p.note", "The numbers below the graph are rounds.")];
  const onpointermove = (event) => {
    const box = lines.getBoundingClientRect();
    const index = Math.round(Math.max(0, Math.min(1, (event.clientX - box.x) / box.width)) * (chances.length - 1));
    const { round, trick, card, win_chance } = chances[index];
    put(cursor, el("span.cursor", spot(index)));
    put(
      reading,
      `Round ${round}, ${card ? `trick ${trick}, after ${cardSymbol(card)}` : "at the end"}: ${percent(win_chance)}`,
    );
  };
  const axes = el(
    "div",
    { "aria-hidden": "true" },
    [0, 0.5, 1].map((chance) => el("span.level", { "--y": `${down(chance)}%` }, percent(chance))),
    labelled.map((index) => el("span.round", spot(index), chances[index].round)),
  );
  return el("figure.graph", el("div.plot", { onpointermove }, lines, axes, cursor, markers), reading);
}
