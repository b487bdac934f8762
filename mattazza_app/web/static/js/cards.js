// Cards are their text, such as "AS".

import { el } from "./dom.js";

export const HIGH_TO_LOW = [..."32AKQJ7654"];

const RANKS = { A: "ace", K: "king", Q: "queen", J: "jack" };
const SUITS = { C: ["clubs", "♣"], D: ["diamonds", "♦"], H: ["hearts", "♥"], S: ["spades", "♠"] };

export const suitName = (card) => SUITS[card[1]][0];
export const cardName = (card) => `${RANKS[card[0]] ?? card[0]} of ${suitName(card)}`;
// The variation selector keeps phones from drawing the suit as an emoji.
export const cardSymbol = (card) => `${card[0]}${SUITS[card[1]][1]}\ufe0e`;

/** Without a card, the back. */
export function cardImage(card, attributes = {}) {
  const alt = card ? cardName(card) : "";
  return el("img.card", { src: `/cards/${card ?? "back"}.svg`, alt, draggable: "false", ...attributes });
}

/** Held, so that no card has to load while it flies. */
export const pack = Object.keys(SUITS).flatMap((suit) => HIGH_TO_LOW.map((rank) => cardImage(rank + suit)));
