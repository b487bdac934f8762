// The start screen: choose opponents and rules, go back to a saved match, or open a record.

import { api } from "./api.js";
import { cardImage, HIGH_TO_LOW, packChooser, usePackOf } from "./cards.js";
import { showRules } from "./dialogs.js";
import { button, capitalised, count, el, select, toast } from "./dom.js";
import { fileOpener } from "./files.js";
import { fetchLobby, savedMatches } from "./saved.js";
import { remember, settings } from "./settings.js";

const LENGTHS = { 1: " (quick)", 2: " (short)", 5: " (full)" };
const VARIANTS = {
  direction: { label: "Play runs", values: ["clockwise", "anticlockwise"], texts: ["Clockwise", "Anticlockwise"] },
  eliminated_leave: { label: "Whoever is out", values: [true, false], texts: ["Leaves the table", "Plays on"] },
};

/** The screen takes no input until the table replaces it, so a second press starts no second match. */
async function sitDown(request) {
  const screen = Object.assign(document.getElementById("screen"), { inert: true });
  try {
    location.hash = `#/table/${(await request()).id}`;
  } catch (error) {
    screen.inert = false;
    toast(error.message);
  }
}

export const startMatch = (players, rules) => sitDown(() => api.start(players, rules));

/** A practice match, in which the player has this seat of a record after so many plays of a round. */
export const tryAgain = (id, seat, round, plays) => sitDown(() => api.tryAgain(id, seat, round, plays));

export async function startScreen({ place }) {
  usePackOf();
  const lobby = await fetchLobby(place);
  const fan = HIGH_TO_LOW.map((rank, index) => cardImage(rank + "HSDC"[index % 4], { "--i": index, alt: "" }));
  const opener = fileOpener("Open a record");
  const hero = el(
    "header.hero",
    el("div.fan", fan),
    el("h1", "Mattazza"),
    el("p", "The Italian card game where the 3 is high, points are bad, and you still have to win a trick."),
    el("div.actions", button("How to play", { symbol: "help", onclick: () => showRules() }), opener.control),
    opener.fault,
  );
  const { unfinished, damaged, record, finished } = savedMatches(lobby, place);
  const column = el("div.column.stack", unfinished, damaged, newMatch(lobby, place), record, finished);
  return { element: el("div.page.start", hero, column) };
}

/** The last choices. The opponents are chosen afresh if the server offers other players, or suggests another. */
function firstChoices(lobby) {
  const offer = [lobby.default, ...lobby.players.map((player) => player.name)].join("\n");
  const last = structuredClone(settings.choices);
  const opponents = last?.offer === offer ? last.opponents : Array(3).fill(lobby.default);
  return { offer, opponents, rules: last?.rules ?? { ...lobby.presets.default } };
}

function newMatch(lobby, place) {
  const choices = firstChoices(lobby);
  const { opponents, rules } = choices;
  const top = Math.max(...lobby.players.map((player) => player.level ?? 0));
  const offered = lobby.players.map((player) => player.name);
  const rungs = lobby.players.map(({ name, about, level }) => {
    const bars = Array.from({ length: top }, (_, index) => el(index < level ? "i.on" : "i", { "--i": index }));
    const strength = level && el("span.strength", { role: "img", "aria-label": `strength ${level} of ${top}` }, bars);
    const radio = el("input", { type: "radio", name: "opponent", onchange: () => choose(name, 0, 3) });
    const tag = name === lobby.suggested && el("span.tag", lobby.record.length ? "Next for you" : "Start here");
    return el("label.rung.across", radio, el("span", el("b", name), " ", tag, el("small", about)), strength);
  });
  const labels = lobby.players.map((player) => player.label);
  const seats = ["On your left", "Opposite", "On your right"].map((label, index) =>
    select(label, offered, labels, opponents[index], (name) => choose(name, index, index + 1)),
  );
  const choose = (name, start, end) => {
    opponents.fill(name, start, end);
    seats.forEach((seat, index) => (seat.lastChild.selectedIndex = offered.indexOf(opponents[index])));
    rungs.forEach((rung, index) => (rung.firstChild.checked = opponents.every((each) => each === offered[index])));
  };
  choose(opponents[0], 0, 1);

  const { presetField, lengthField, variantFields, isCustom } = ruleFields(lobby.presets, rules);
  const start = (near) => startMatch([near, ...opponents], rules);
  return el(
    "section.panel.stack",
    { "aria-label": "New match", onchange: () => remember({ choices }) },
    el("fieldset.stack", el("legend", el("h2", "Choose your opponents")), rungs),
    presetField,
    lengthField,
    packChooser(),
    el(
      "details",
      {
        open: place.showsOptions ?? (new Set(opponents).size > 1 || isCustom),
        ontoggle: ({ target }) => (place.showsOptions = target.open),
      },
      el("summary", "Mix opponents, or change the rules"),
      el("div.fields", seats),
      el("div.fields", variantFields),
      el("p.note", "In Romagna, play runs anticlockwise and whoever is out plays on."),
    ),
    el(
      "div.actions",
      button("Play", { kind: "primary.big", symbol: "play", onclick: () => start(null) }),
      button("Watch four bots", { symbol: "eye", onclick: () => start(opponents[1]) }),
    ),
  );
}

/** The fields that change `rules`. Choosing a preset sets its variants, and choosing those shows their preset. */
function ruleFields(presets, rules) {
  const variants = Object.keys(VARIANTS);
  const names = Object.keys(presets);
  const preset = () => names.findIndex((name) => variants.every((each) => presets[name][each] === rules[each]));
  const change = (changes) => {
    Object.assign(rules, changes);
    presetField.lastChild.selectedIndex = preset() < 0 ? names.length : preset();
    variants.forEach((name, index) => {
      variantFields[index].lastChild.selectedIndex = VARIANTS[name].values.indexOf(rules[name]);
    });
  };
  const field = (name, { label, values, texts }) =>
    select(label, values, texts, rules[name], (value) => change({ [name]: value }));
  const titles = names.map((name) => (name === "default" ? "Standard" : capitalised(name)));
  const presetField = select("Rules", names, [...titles, "House rules"], null, (name) =>
    change({ ...presets[name], out_at: rules.out_at }),
  );
  Object.assign(presetField.lastChild.lastChild, { hidden: true, disabled: true });
  const variantFields = variants.map((name) => field(name, VARIANTS[name]));
  const values = Array.from({ length: 10 }, (_, index) => index + 1);
  const texts = values.map((limit) => count(limit, "game point") + (LENGTHS[limit] ?? ""));
  change({});
  const lengthField = field("out_at", { label: "Out at", values, texts });
  return { presetField, lengthField, variantFields, isCustom: preset() < 0 };
}
