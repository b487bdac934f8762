// What opens over a screen: the rules, the last trick, the score sheet and questions.

import { api } from "./api.js";
import { cardImage, cardName, HIGH_TO_LOW, packChooser, packName } from "./cards.js";
import { button, el, put, table } from "./dom.js";
import { gamePoints } from "./seat.js";
import { remember } from "./settings.js";

/** Resolves to the value of the submit button that closed it, or to "". */
function open(title, ...contents) {
  const close = button("Close", { symbol: "close", kind: "quiet.bare", onclick: () => dialog.close() });
  const form = el("form.stack", { method: "dialog" }, el("header.across", el("h2", title), close), contents);
  const onclick = (event) => event.target === dialog && dialog.close();
  const dialog = el("dialog", { "aria-label": title, onclick }, form);
  document.querySelector(".slot:focus")?.blur(); // or closing the dialog would select that card again
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0; // the focus may have gone to its far end
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

const submit = (label) => button(label, { type: "submit", value: "yes", kind: "primary", autofocus: true });
const footer = (...buttons) => el("footer.actions", buttons);
const captioned = (card, caption, kind = "") => el(`figure${kind}`, cardImage(card), el("figcaption", caption));

const rulesInWords = () => ({
  "A trick is one card from each player.":
    "The first player leads any card. The others must play the same suit if they can. " +
    "The highest card of that suit takes the trick, and its player leads the next. There are no trumps.",
  "A round is one deal.": "Everybody gets 10 cards, so a round has 10 tricks. A match has several rounds.",
  "Tricks cost you.": "The cards that you take are penalty points, and the last trick of a round costs 3 more.",
  "Each round has a loser.":
    "Anyone with no trick gets a game point. If all have a trick, whoever has the most penalty points gets it. " +
    "In a tie for the most, each of them gets one.",
  "Outlast the others.": "Game points are bad too: at the limit, usually 5, you are out. The last two standing win.",
  "Three play on.":
    `Whoever is out leaves, and the other three get 13 cards each, without the ${cardName("4C")}. ` +
    "By the rules of Romagna nobody leaves, and play runs anticlockwise.",
});

const ITALIAN_SUITS = {
  "3C": ["bastoni", "batons, for clubs"],
  "3D": ["denari", "coins, for diamonds"],
  "3H": ["coppe", "cups, for hearts"],
  "3S": ["spade", "swords, for spades"],
};
const ITALIAN_COURTS = {
  KD: ["re (R)", "king"],
  QD: ["cavallo (C)", "knight, for the queen"],
  JD: ["fante (F)", "page, for the jack"],
};

function italianKey() {
  const row = (cards) =>
    Object.entries(cards).map(([card, [name, meaning]]) =>
      el("figure", cardImage(card, { alt: name }, "italian"), el("figcaption", el("b", name), meaning)),
    );
  const rows = [ITALIAN_SUITS, ITALIAN_COURTS].map((cards) => el("div.row", row(cards)));
  return el("section.key.stack", el("h3", "The Italian pack"), rows);
}

export async function showRules() {
  const worth = (rank) => (rank === "A" ? 3 : Number("32KQJ".includes(rank)));
  const [order, rules, pack] = [el("div.row.ladder"), el("ol.rules.stack"), packName()];
  const draw = () => {
    put(order, HIGH_TO_LOW.map((rank) => captioned(`${rank}H`, worth(rank), worth(rank) ? ".costly" : "")));
    put(rules, Object.entries(rulesInWords()).map(([heading, text]) => el("li", el("b", heading), " ", text)));
  };
  draw();
  remember({ knowsRules: true });
  await open(
    "How to play",
    el("p.lead", "Take as few penalty points as you can, but take at least one trick."),
    order,
    el("p.note", "Each suit from high to low, with the penalty points of each card."),
    packChooser(draw),
    rules,
    italianKey(),
    el("p.note", "To play a card, click it, or tap it twice."),
    el("p.note.keys", "Keys: ← → select, Enter plays, H hint, U undo, L last trick, S scores, P pause, E skip."),
    footer(submit("Got it")),
  );
  if (pack !== packName()) dispatchEvent(new HashChangeEvent("hashchange")); // the screen beneath names cards too
}

export function showLastTrick(match, { plays, taker }) {
  const cards = plays.map(([seat, card]) => captioned(card, match.labels[seat], seat === taker ? ".takes" : ""));
  const news = `${match.labels[plays[0][0]]} led. ${match.labels[taker]} took the trick.`;
  return open("Last trick", el("div.row.last-trick", cards), el("p.note", news));
}

const fromSeat = (near) => [0, 1, 2, 3].map((place) => (near + place) % 4);

/** The scores of a round, finished or not, with a row for each seat. */
export function roundSheet(match, round, near = match.near) {
  const rows = fromSeat(near).map((seat) => {
    const score = (scores) => el("td", round.seated.includes(seat) ? scores[seat] : "–");
    return el(
      round.losers?.includes(seat) ? "tr.loser" : "tr",
      el("th", { scope: "row" }, el("bdi", match.labels[seat])),
      [round.tricks_won, round.penalty_points].map(score),
      el("td", gamePoints(round.game_points[seat], match.rules.out_at)),
    );
  });
  return table(["Player", "Tricks", "Penalty", "Game points"], rows);
}

export function showScores(match) {
  const seats = fromSeat(match.near);
  const rows = match.rounds.map((round, index) => {
    const score = (seat) =>
      round.tricks_won[seat] ? round.penalty_points[seat] : round.seated.includes(seat) ? "no trick" : "–";
    const cells = seats.map((seat) => el(round.losers.includes(seat) ? "td.loser" : "td", score(seat)));
    return el("tr", { title: round.verdict }, el("th", { scope: "row" }, match.first_round + index), cells);
  });
  const total = (title, cell) => el("tr", el("th", { scope: "row" }, title), seats.map(cell));
  const totals = [
    total("Total", (seat) => el("td", match.rounds.reduce((sum, round) => sum + round.penalty_points[seat], 0))),
    total("Game points", (seat) => el("td", `${match.rounds.at(-1)?.game_points[seat]} of ${match.rules.out_at}`)),
  ];
  const headings = ["Round", ...seats.map((seat) => el("bdi", match.labels[seat]))];
  const note = rows.length ? "Penalty points by round; the loser's are red. " : "";
  return open(
    "Scores",
    rows.length ? table(headings, rows, totals) : null,
    el("p.note", `${note}${match.rules_text}.`),
    el("p", match.rounds.at(-1)?.verdict ?? "No round has ended yet."),
    footer(downloadButton(match, "Download the record")),
  );
}

export function downloadButton(match, label, kind) {
  return button(label, { href: api.downloadLink(match.id, packName()), download: true, symbol: "download", kind });
}

/** The focus starts on the answer that loses nothing. */
export async function confirmed(title, text, action) {
  const cancel = button("Cancel", { type: "submit", value: "", autofocus: true });
  const confirm = button(action, { type: "submit", value: "yes", kind: "primary" });
  return Boolean(await open(title, el("p", text), footer(cancel, confirm)));
}

/** Resolves to a number from 1, or to null. */
export async function askWhichMatch(matches) {
  const input = el("input", { type: "number", min: 1, max: matches, placeholder: 1, autofocus: true });
  const field = el("label.field.across", el("span", `The file has ${matches} matches. Open number`), input);
  return (await open("Which match?", field, footer(submit("Open")))) ? input.valueAsNumber || 1 : null;
}
