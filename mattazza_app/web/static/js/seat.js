// One seat at the table: its plate, with the scores, and its hand.
//
// Only the selected card can be played. The selected card is the one with the focus, and only the player puts the focus
// there: by the arrow keys or Tab, by moving the mouse onto it, or by a first tap or click. The page never does.

import { cardImage, cardName } from "./cards.js";
import { count, el, put } from "./dom.js";
import { mouseMovedOnto } from "./input.js";
import { animate } from "./settings.js";

const PLACES = ["south", "west", "north", "east"];

export function gamePoints(points, outAt) {
  const dots = Array.from({ length: outAt }, (_, index) => el(index < points ? "i.lost" : "i"));
  return el("span.dots", { role: "img", "aria-label": `${points} of ${outAt} game points`, "--n": outAt }, dots);
}

export class Seat {
  /** With `onCard`, the cards are buttons. */
  constructor(match, seat, onCard) {
    Object.assign(this, { match, seat, onCard, cards: new Map(), scores: null });
    this.place = PLACES[(seat - match.near + 4) % 4];
    this.plate = el("div.plate.across");
    this.hand = el("div.hand", { role: "group" });
    const attributes = { "aria-label": match.labels[seat], "--place": this.place };
    this.element = el(`section.seat.${this.place}`, attributes, this.hand, this.plate);
  }

  /** `scores` is the position that the plate shows, which lags while a trick is still on the table. */
  draw(position, scores, choosing) {
    this.drawPlate(scores, position.turn === this.seat && scores === position);
    this.drawHand(position, choosing);
  }

  drawPlate(position, onTurn) {
    const { seat, match } = this;
    const [label, name, outAt] = [match.labels[seat], match.names[seat], match.rules.out_at];
    const scores = [position.tricks_won[seat], position.penalty_points[seat], position.game_points[seat]];
    const [tricks, penalty, points] = scores;
    const [isOut, seated] = [points >= outAt, position.seated.includes(seat)];
    const needsTrick = seated && !tricks && !isOut && !position.round_is_over;
    const tricksCaption = needsTrick ? " needs a trick" : tricks === 1 ? " trick" : " tricks";
    const figures = [
      el(needsTrick ? "p.figure.needy" : "p.figure", el("b", tricks), tricksCaption),
      el("p.figure", el("b", penalty), " penalty"),
      el("p.figure", gamePoints(points, outAt), el("span", " game points")),
    ];
    put(
      this.plate,
      el("h2", el("bdi", label), name !== label && el("small", name)),
      isOut ? el("span.tag.out", "Out") : null,
      position.dealer === seat && el("span.tag", "Dealer"),
      el("div.figures", figures),
    );
    this.plate.classList.toggle("turn", onTurn);
    this.plate.classList.toggle("left", !seated);
    figures.forEach((figure, index) => {
      if (scores[index] > this.scores?.[index]) animate(figure.firstChild, { scale: [1.7, 1] }, 450);
    });
    this.scores = scores;
  }

  drawHand(position, choosing) {
    const [cards, size] = [position.hands[this.seat], position.hand_sizes[this.seat]];
    const keys = cards ?? Array.from({ length: size }, (_, index) => index);
    for (const [key, slot] of this.cards) {
      if (keys.includes(key)) continue;
      slot.remove();
      this.cards.delete(key);
    }
    // Cards that stay keep their element, so that they slide together.
    keys.forEach((key, index) => {
      if (!this.cards.has(key)) {
        this.cards.set(key, this.slot(cards && key));
        this.hand.insertBefore(this.cards.get(key), this.hand.children[index] ?? null);
      }
      const slot = this.cards.get(key);
      slot.style.setProperty("--i", index);
      slot.querySelector(".mark")?.remove();
      if (this.onCard) this.offer(slot, key, choosing && position.legal_cards.includes(key));
    });
    this.hand.style.setProperty("--n", size);
    this.hand.classList.toggle("choosing", choosing);
    this.hand.classList.toggle("open", Boolean(cards));
    this.hand.ariaLabel = this.onCard ? "Your hand" : count(size, "card");
  }

  slot(card) {
    if (!this.onCard) return el("div.slot", cardImage(card));
    const isLegal = () => slot.matches(".legal");
    const select = () => slot.focus({ preventScroll: true });
    const events = {
      onmousedown: (event) => event.preventDefault(), // it would select the card that the click then plays
      onpointermove: () => isLegal() && mouseMovedOnto(slot) && select(),
      onpointerleave: (event) => event.pointerType === "mouse" && slot.blur(),
      onclick: () => (isLegal() && slot !== document.activeElement ? select() : this.onCard(card)),
    };
    const slot = el("button.slot", { type: "button", "data-card": card, ...events }, cardImage(card));
    return slot;
  }

  offer(slot, card, legal) {
    slot.blur();
    slot.classList.toggle("legal", legal);
    Object.assign(slot, { ariaDisabled: String(!legal), ariaLabel: cardName(card), tabIndex: legal ? 0 : -1 });
  }

  /** Label a card "best", "good", "played" or "better", until the hand is next drawn. */
  mark(card, word) {
    const slot = this.cards.get(card);
    slot.querySelector(".mark")?.remove();
    slot.append(el(`span.mark.${word}`, el("small", word)));
    if (this.onCard) slot.ariaLabel = `${cardName(card)}, ${word}`;
  }

  /** Select the next or previous legal card, or at first the one at either end. */
  moveSelection(step) {
    const legal = [...this.hand.querySelectorAll(".legal")];
    const at = legal.indexOf(document.activeElement);
    legal.at(at < 0 ? Math.min(step, 0) : (at + step) % legal.length)?.focus();
  }

  /** Where a card lies now. */
  placeOf(card) {
    return (this.cards.get(card) ?? this.hand.lastElementChild ?? this.plate).getBoundingClientRect();
  }
}
