// Cards are their text, such as "AS", whatever the pack. The pack that this browser chose draws and names them.

import { el, select } from "./dom.js";
import { remember, settings } from "./settings.js";

export const HIGH_TO_LOW = [..."32AKQJ7654"];

// A rank or a suit is its name and its sign. The variation selector keeps phones from drawing a sign as an emoji.
const PACKS = {
  french: {
    of: "of",
    ranks: { A: ["ace", "A"], K: ["king", "K"], Q: ["queen", "Q"], J: ["jack", "J"] },
    suits: { C: ["clubs", "♣\ufe0e"], D: ["diamonds", "♦\ufe0e"], H: ["hearts", "♥\ufe0e"], S: ["spades", "♠\ufe0e"] },
  },
  italian: {
    of: "di",
    ranks: { A: ["asso", "A"], K: ["re", "R"], Q: ["cavallo", "C"], J: ["fante", "F"] },
    suits: { C: ["bastoni", "B"], D: ["denari", "D"], H: ["coppe", "C"], S: ["spade", "S"] },
  },
};

const USUAL_PACK = /^it\b/.test(navigator.language) ? "italian" : "french";

/** The record that was opened last, and its pack if that overrides the browser's. */
let shownRecord = {};

export const packName = () => shownRecord.pack ?? (Object.hasOwn(PACKS, settings.pack) ? settings.pack : USUAL_PACK);
const pack = () => PACKS[packName()];

/** An Italian record opens in its pack, until the reader chooses another. French is only what records default to. */
export function usePackOf({ id, pack } = {}) {
  if (id !== shownRecord.id) shownRecord = { id, pack: pack === "italian" ? pack : undefined };
}

/** These take a card, or for the first two a rank alone. */
const rankName = (card) => pack().ranks[card[0]]?.[0] ?? card[0];
export const rankSymbol = (card) => pack().ranks[card[0]]?.[1] ?? card[0];
export const suitName = (card) => pack().suits[card[1]][0];
export const cardName = (card) => `${rankName(card)} ${pack().of} ${suitName(card)}`;
export const cardSymbol = (card) => rankSymbol(card) + pack().suits[card[1]][1];

/** Without a card, the back. */
export function cardImage(card, attributes = {}, pack = packName()) {
  const alt = card ? cardName(card) : "";
  return el("img.card", { src: `/cards/${card ?? "back"}.svg?pack=${pack}`, alt, draggable: "false", ...attributes });
}

/** Held, so that no card has to load while it flies. */
const loaded = [..."CDHS"].flatMap((suit) => HIGH_TO_LOW.map((rank) => cardImage(rank + suit)));

/** A choice changes every picture at once. Words change when they are next drawn, which `onChange` may see to. */
export function packChooser(onChange) {
  return select("Cards", Object.keys(PACKS), ["French suits", "Italian suits"], packName(), (name) => {
    remember({ pack: name });
    delete shownRecord.pack;
    for (const image of [...loaded, ...document.querySelectorAll("img.card:not(.key *)")])
      image.src = image.src.replace(/\w+$/, name);
    onChange?.();
  });
}
