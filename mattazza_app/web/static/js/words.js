// What the table says while a round is on. The sentences about rounds and matches come from the server.

import { cardName, suitName } from "./cards.js";
import { count } from "./dom.js";

/** "You play", or "West plays". */
export function does(match, seat, verb) {
  return `${match.labels[seat]} ${verb}${seat === match.you ? "" : "s"}`;
}

export const roundOf = (match, position) => match.rounds[position.round - match.first_round];

export const tricksDone = (position) => position.tricks_won.reduce((sum, tricks) => sum + tricks);

/** The last card that was played; undefined before the first. */
export const lastPlay = (position) => position.trick.at(-1) ?? position.last_trick?.plays.at(-1);

export function played(match, position) {
  const [seat, card] = lastPlay(position);
  return `${does(match, seat, position.trick.length === 1 ? "lead" : "play")} the ${cardName(card)}.`;
}

/** For a position in which a trick has just ended, and the one before it. */
export function taken(match, position, before) {
  const taker = position.last_trick.taker;
  const points = position.penalty_points[taker] - before.penalty_points[taker];
  const trick = position.round_is_over ? "the last trick" : "the trick";
  return `${does(match, taker, "take")} ${trick}: ${points ? count(points, "penalty point") : "no penalty points"}.`;
}

export function prompt(position) {
  if (!position.trick.length) return "Your lead: play any card.";
  const led = position.trick[0][1];
  return position.legal_cards[0][1] === led[1]
    ? `Your turn: follow ${suitName(led)}.`
    : `Your turn: you have no ${suitName(led)}, so play any card.`;
}
