// The start screen: choose opponents and rules, go back to a saved match, or open a record.

import { api } from "./api.js";
import { cardImage, HIGH_TO_LOW } from "./cards.js";
import { askWhichMatch, confirmed, showRules } from "./dialogs.js";
import { button, count, el, put, select, toast } from "./dom.js";
import { gamePoints } from "./seat.js";
import { remember, options } from "./options.js";

const SHOWN_AT_FIRST = 4;
const LENGTHS = { 1: " (a few minutes)", 2: " (short)", 5: " (a full match)" };

let starting = false;

export async function startMatch(players, rules) {
  if (starting) return;
  starting = true;
  try {
    location.hash = `#/table/${(await api.start(players, rules)).id}`;
  } catch (error) {
    toast(error.message);
  }
  // The second half of a double click must not start a second match.
  setTimeout(() => (starting = false), 500);
}

export async function startScreen() {
  const lobby = await api.lobby();
  const fan = HIGH_TO_LOW.map((rank, index) => cardImage(rank + "HSDC"[index % 4], { "--i": index, alt: "" }));
  const hero = el(
    "header.hero",
    el("div.fan", fan),
    el("h1", "Mattazza"),
    el("p", "The Italian card game where the 3 is high, points are bad, and you still have to win a trick."),
    el("div.actions", button("How to play", { symbol: "help", onclick: () => showRules() }), uploadButton(lobby)),
  );
  return {
    element: el("div.page.start", hero, el("div.column.stack", newMatch(lobby), savedMatches(lobby.matches))),
  };
}

/** The last choices, unless the server now offers other players. */
function firstChoices(lobby) {
  const offer = lobby.players.map((player) => player.name).join("\n");
  const fresh = { offer, opponents: Array(3).fill(lobby.default), rules: { ...lobby.presets.default } };
  return options.choices?.offer === offer ? structuredClone(options.choices) : fresh;
}

function newMatch(lobby) {
  const choices = firstChoices(lobby);
  const { opponents, rules } = choices;
  const top = Math.max(...lobby.players.map((player) => player.level ?? 0));
  const offered = lobby.players.map((player) => player.name);
  const rungs = lobby.players.map(({ name, about, level }) => {
    const bars = Array.from({ length: top }, (_, index) => el(index < level ? "i.on" : "i", { "--i": index }));
    const strength = level && el("span.strength", { role: "img", "aria-label": `strength ${level} of ${top}` }, bars);
    const radio = el("input", { type: "radio", name: "opponent", onchange: () => choose(name, 0, 3) });
    return el("label.rung.across", radio, el("span", el("b", name), el("small", about)), strength);
  });
  const seats = ["On your left", "Opposite", "On your right"].map((label, index) =>
    select(label, offered, offered, opponents[index], (name) => choose(name, index, index + 1)),
  );
  const choose = (name, start, end) => {
    opponents.fill(name, start, end);
    seats.forEach((seat, index) => (seat.lastChild.selectedIndex = offered.indexOf(opponents[index])));
    rungs.forEach((rung, index) => (rung.firstChild.checked = opponents.every((each) => each === offered[index])));
  };
  choose(opponents[0], 0, 1);

  const ruleField = (label, name, values, texts) =>
    select(label, values, texts, rules[name], (value) => (rules[name] = value));
  const limits = Array.from({ length: 10 }, (_, index) => index + 1);
  const lengths = limits.map((limit) => count(limit, "game point") + (LENGTHS[limit] ?? ""));
  const variants = [
    ruleField("Play runs", "direction", ["clockwise", "anticlockwise"], ["Clockwise", "Anticlockwise"]),
    ruleField("Whoever is out", "eliminated_leave", [true, false], ["Leaves the table", "Plays on"]),
  ];
  const unusual =
    new Set(opponents).size > 1 ||
    ["direction", "eliminated_leave"].some((name) => rules[name] !== lobby.presets.default[name]);
  const start = (near) => {
    remember({ choices });
    startMatch([near, ...opponents], rules);
  };
  return el(
    "section.panel.stack",
    { "aria-label": "New match" },
    el("fieldset.stack", el("legend", el("h2", "Choose your opponents")), rungs),
    ruleField("Out at", "out_at", limits, lengths),
    el(
      "details",
      { open: unusual },
      el("summary", "Mix opponents, or change the rules"),
      el("div.fields", seats),
      el("div.fields", variants),
      el("p.note", "In Romagna, play runs anticlockwise and whoever is out plays on."),
    ),
    el(
      "div.actions",
      button("Play", { kind: "primary.big", symbol: "play", onclick: () => start(null) }),
      button("Watch four bots", { symbol: "eye", onclick: () => start(opponents[1]) }),
    ),
  );
}

function savedMatches(matches) {
  if (!matches.length) return null;
  const unfinishedFirst = matches.toSorted((one, other) => Boolean(one.winners) - Boolean(other.winners));
  const items = unfinishedFirst.map(savedMatch);
  const older = items.splice(SHOWN_AT_FIRST);
  const more = older.length > 0 && el("details", el("summary", `${older.length} more`), el("ul", older));
  return el("section.panel.stack.saved", el("h2", "Your matches"), el("ul", items), more);
}

function savedMatch({ id, played_at, you, names, round, game_points, out_at, winners }) {
  const bots = [...new Set(names.filter((_, seat) => seat !== you))].join(", ");
  const ending = you === null ? "Finished" : winners?.includes(you) ? "Won" : "Lost";
  const when = new Date(played_at).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  const remove = async () => {
    if (!(await confirmed("Delete this match?", "Its record will be gone for good.", "Delete"))) return;
    await api.remove(id).then(
      () => item.remove(),
      (error) => toast(error.message),
    );
  };
  const item = el(
    "li.across",
    el(
      "span.about",
      el("b", `${you === null ? "Watching" : "Against"} ${bots}`),
      el(
        "small",
        `${winners ? ending : `Round ${round}`} · ${when} `,
        you !== null && gamePoints(game_points[you], out_at),
      ),
    ),
    winners
      ? button("Review", { href: `#/review/${id}` })
      : button("Resume", { href: `#/table/${id}`, kind: "primary" }),
    button("Delete", { symbol: "close", kind: "quiet.bare", onclick: remove }),
  );
  return item;
}

function uploadButton(lobby) {
  const onchange = async () => {
    const [file] = input.files;
    if (file) await upload(file, lobby.upload_bytes).catch((error) => toast(error.message));
    input.value = "";
  };
  const input = el("input", { type: "file", hidden: true, onchange });
  return [button("Open a record", { symbol: "upload", onclick: () => input.click() }), input];
}

async function upload(file, limit) {
  if (file.size > limit)
    throw new Error(`a file may have at most ${limit / 1e6} MB here: use mattazza replay for this one`);
  const first = await api.upload(file, 1);
  const number = first.matches > 1 ? await askWhichMatch(first.matches) : 1;
  if (number) location.hash = `#/replay/${(number === 1 ? first : await api.upload(file, number)).id}`;
}
