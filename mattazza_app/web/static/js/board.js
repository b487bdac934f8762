// The felt, drawn from the server's positions. Both the live table and the replay use it.

import { cardImage, cardName, HIGH_TO_LOW, rankSymbol } from "./cards.js";
import { showRules } from "./dialogs.js";
import { button, el, put } from "./dom.js";
import { animate, over, paceControl } from "./motion.js";
import { Seat } from "./seat.js";
import { lastPlay, tricksDone } from "./words.js";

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
    const terms = el("p.terms", match.rules_text);
    const parts = [this.progress, terms, cardOrder(), seats, this.trick, this.status, this.advice, this.notice];
    this.felt = el("div.felt", parts, this.seats[match.near].element, this.tools);
    this.element = el("div.table", topBar(extras, paceControl()), this.felt);
  }

  say(text, urgent = false) {
    this.status.textContent = text;
    this.status.classList.toggle("urgent", urgent);
  }

  /** More than the status has room for. It moves no control, and goes with the next `draw`. */
  advise(...children) {
    const close = button("Hide this", { symbol: "close", kind: "quiet.bare", onclick: () => put(this.advice) });
    put(this.advice, el("div.stack", children), close);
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
