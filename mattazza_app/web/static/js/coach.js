// What the coach says, at the table, in a replay and in a review.

import { cardName, cardSymbol, packName } from "./cards.js";
import { button, el, sentence } from "./dom.js";
import { tryAgain } from "./start.js";

/** A card in a sentence. Italian initials read poorly there. */
export function cardWord(card, isFirst = false) {
  const word = packName() === "italian" ? cardName(card) : cardSymbol(card);
  return el("b.named", isFirst ? word[0].toUpperCase() + word.slice(1) : word);
}

/** The server's sentences have cards as their text. */
export function reasonText(reason) {
  const parts = reason.split(/\b([2-7JQKA][CDHS])\b/);
  return el(
    "p.reason",
    parts.map((part, place) => (place % 2 ? cardWord(part, /^$|\. $/.test(parts[place - 1])) : part)),
  );
}

export function caveatNote(caveat) {
  return caveat && el("p.caveat", sentence(`take the coach’s word with care: ${caveat}`));
}

export function tryAgainButton(match, { round, plays, view }) {
  return button("Try again from here", { symbol: "undo", onclick: () => tryAgain(match.id, view.seat, round, plays) });
}
