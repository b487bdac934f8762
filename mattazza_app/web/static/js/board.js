// The felt, drawn from the server's positions, and the sentences about a round in play.
// Both the live table and the replay use it.

import { cardImage, cardName, HIGH_TO_LOW, rankSymbol, suitName } from "./cards.js";
import { showRules } from "./dialogs.js";
import { button, count, el, put } from "./dom.js";
import { Seat } from "./seat.js";
import { animate, over, paceControl } from "./settings.js";

/** "You play", or "West plays". */
export function does(match, seat, verb) {
  return `${match.labels[seat]} ${verb}${seat === match.you ? "" : "s"}`;
}

export const roundOf = (match, position) => match.rounds[position.round - match.first_round];

const tricksDone = (position) => position.tricks_won.reduce((sum, tricks) => sum + tricks);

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

export function topBar(...extras) {
  const home = button("Mattazza", { href: "#/", symbol: "back", kind: "brand" });
  const rules = button("Rules", { symbol: "help", kind: "quiet", key: "?", onclick: () => showRules() });
  return el("header.bar.across", home, extras, rules);
}

function cardOrder() {
  const ranks = HIGH_TO_LOW.map((rank) => el("b", rankSymbol(rank)));
  return el("p.order", el("span", "High to low "), el("span.ranks", ranks));
}

export class Board {
  /** `extras` go in the top bar. */
  constructor(match, onCard, ...extras) {
    this.match = match;
    this.seats = [0, 1, 2, 3].map((seat) => new Seat(match, seat, seat === match.you ? onCard : null));
    this.progress = el("h1.progress");
    this.trick = el(`div.trick.${match.rules.direction}`, { role: "group", "aria-label": "The trick" });
    this.status = el("p.status.centred", { role: "status" });
    this.tools = el("nav.tools.across", { "aria-label": "Controls" });
    this.notice = el("div.notice");
    this.advice = el("div.advice", { "aria-live": "polite" });
    const seats = [1, 2, 3].map((place) => this.seats[(match.near + place) % 4].element);
    const terms = el("p.terms", match.is_practice && el("b", "Practice. "), match.rules_text);
    const parts = [this.progress, terms, cardOrder(), seats, this.trick, this.status, this.advice, this.notice];
    this.felt = el("div.felt", parts, this.seats[match.near].element, this.tools);
    this.element = el("div.table", topBar(extras, paceControl()), this.felt);
  }

  say(text, urgent = false) {
    this.status.textContent = text;
    this.status.classList.toggle("urgent", urgent);
  }

  /** More than the status has room for. It moves neither the hand nor a control, and goes with the next `draw`. */
  advise(...children) {
    const close = button("Hide this", { symbol: "close", kind: "quiet.bare", onclick: () => put(this.advice) });
    put(this.advice, close, children);
  }

  /** With `keepTrick`, a trick that has just ended is still on the table. */
  draw(position, { choosing = false, keepTrick = false, scores = position } = {}) {
    this.position = position;
    put(this.advice);
    const ended = keepTrick && !position.trick.length ? position.last_trick : null;
    const number = Math.min(tricksDone(position) + (ended ? 0 : 1), position.tricks);
    put(this.progress, `Round ${position.round} `, el("small", `Trick ${number} of ${position.tricks}`));
    for (const seat of this.seats) seat.draw(position, scores, choosing && Boolean(seat.onCard));
    put(this.trick, ...(ended?.plays ?? position.trick).map((play) => this.laid(play, ended?.taker)));
  }

  laid([seat, card], taker) {
    const { place } = this.seats[seat];
    const alt = `${this.match.labels[seat]}: ${cardName(card)}`;
    return cardImage(card, { class: seat === taker ? `${place} takes` : place, alt });
  }

  /** Draw the next position, with its card flying in from the hand. */
  putDown(position, scores = position) {
    const [seat, card] = lastPlay(position);
    const from = this.seats[seat].placeOf(card);
    this.draw(position, { keepTrick: true, scores });
    const laid = this.trick.lastElementChild;
    const scale = Math.min(1.3, from.height / laid.getBoundingClientRect().height);
    animate(laid, [{ ...over(laid, from), scale, offset: 0 }], 380);
  }

  /** Slide the finished trick to its taker. */
  sweep() {
    const plate = this.seats[this.position.last_trick.taker].plate.getBoundingClientRect();
    for (const card of this.trick.children) {
      animate(card, [{ ...over(card, plate), scale: 0.3, opacity: 0 }], 420, { fill: "forwards" });
    }
  }

  /** Fly the hands out from the middle. */
  deal() {
    const centre = this.trick.getBoundingClientRect();
    for (const { hand } of this.seats) {
      [...hand.children].forEach((slot, index) => {
        animate(slot, [{ ...over(slot, centre), opacity: 0, offset: 0 }], 380, { delay: 40 * index });
      });
    }
  }
}
