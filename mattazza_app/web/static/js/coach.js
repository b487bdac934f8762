// What the coach says, at the table, in a replay and in a review.

import { cardName, cardSymbol, packName } from "./cards.js";
import { button, capitalised, el, sentence } from "./dom.js";
import { tryAgain } from "./start.js";

/** A card in a sentence. Italian initials read poorly there. */
export function cardWord(card, isFirst = false) {
  const word = packName() === "italian" ? cardName(card) : cardSymbol(card);
  return el("b.named", isFirst ? capitalised(word) : word);
}

/** The coach's words, with each {QD} and {2} written as the screen writes that card or seat. */
function filled(match, template) {
  return template.split(/\{(\w+)\}/).map((part, place, parts) => {
    if (place % 2 === 0) return place ? part : capitalised(part);
    return /^\d$/.test(part) ? el("bdi", match.labels[part]) : cardWord(part, place === 1 && !parts[0]);
  });
}

/** The coach calls the seat that it advises "you", so from any other seat the human needs another name. */
export function advisedAt(match, seat) {
  if (seat === match.you) return match;
  return { ...match, you: null, labels: match.labels.map((label, each) => (each === match.you ? "Human" : label)) };
}

/** The idea in a sentence, and a table that compares the two cards. */
export function explanation(match, { sentence, cards, rows, deals, exact }) {
  const lines = rows.map(({ label, better, values, texts }) => {
    const winner = Number(values[1] > values[0] === (better === "higher"));
    return el(
      "tr",
      el("th", { scope: "row" }, filled(match, label)),
      texts.map((text, column) => el(column === winner ? "td.wins" : "td", text)),
      el("td.direction", better),
    );
  });
  const source = exact ? "Over all possible deals" : `In ${deals} simulated deals`;
  const headings = [source, ...cards.map((card) => cardWord(card, true)), "Better if"];
  const head = el("thead", el("tr", headings.map((heading) => el("th", { scope: "col" }, heading))));
  return [el("p.reason", filled(match, sentence)), rows.length > 0 && el("table.compared", head, el("tbody", lines))];
}

export const caveatNote = (caveat) => caveat && el("p.caveat", sentence(caveat));

export function tryAgainButton(match, { round, plays, view }) {
  return button("Try again from here", { symbol: "undo", onclick: () => tryAgain(match.id, view.seat, round, plays) });
}

export const practiceNote = (match, seat) => el("p.note.practice", match.practice[seat]);
