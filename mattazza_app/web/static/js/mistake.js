// One mistake of a review, with all that its seat knew.

import { cardImage, cardName, rankSymbol, suitName } from "./cards.js";
import { cardWord, reasonText, tryAgainButton } from "./coach.js";
import { button, el, percent } from "./dom.js";
import { gamePoints } from "./seat.js";

export function mistakeItem(match, mistake, rank) {
  const { round, trick, plays, view, played, better, played_chance, better_chance, cost, error } = mistake;
  const marked = (card) => {
    const mark = { [played]: "played", [better]: "better" }[card];
    return el(mark ? `span.${mark}` : "span", cardImage(card), mark ? el("small", mark) : null);
  };
  const laid = view.trick.map(([seat, card]) =>
    el("span", cardImage(card, { alt: `${match.labels[seat]}: ${cardName(card)}` })),
  );
  const group = (caption, cards) => el("figure", el("figcaption", caption), el("div.spread", cards));
  const price = [`−${(100 * cost).toFixed(1)}%`, el("small", ` ± ${(100 * error).toFixed(1)}`)];
  const href = `#/replay/${match.id}/${round}/${plays}/${view.seat}/1`;
  return el(
    "li.panel.stack",
    { tabindex: -1 },
    el(
      "header.across",
      el("span.marker.centred", rank),
      el("h3", `Round ${round}, trick ${trick}`),
      el("span.cost", { title: "Percentage points of the chance of winning, with the standard error" }, price),
    ),
    el(
      "p",
      ["Playing ", cardWord(played), ` left a ${percent(played_chance)} chance of winning, and `],
      [cardWord(better), ` would have left ${percent(better_chance)}.`],
    ),
    reasonText(mistake.reason),
    el(
      "div.position.wrapped",
      group(laid.length ? "Hand" : "Hand, to lead", view.hand.map(marked)),
      laid.length > 0 && group("On the table", laid),
    ),
    el("div.known.wrapped", scoreboard(match, view), unseen(view)),
    el("div.actions", button("See it on the table", { href, symbol: "eye" }), tryAgainButton(match, mistake)),
  );
}

function scoreboard(match, view) {
  const rows = [0, 1, 2, 3].map((place) => {
    const seat = (view.seat + place) % 4;
    const score = (scores) => el("td", view.seated.includes(seat) ? scores[seat] : "–");
    return el(
      "tr",
      el("th", { scope: "row" }, el("bdi", match.labels[seat])),
      [view.tricks_won, view.penalty_points].map(score),
      el("td", gamePoints(view.game_points[seat], match.rules.out_at)),
    );
  });
  const head = ["Player", "Tricks", "Penalty", "Game points"].map((heading) => el("th", { scope: "col" }, heading));
  return el("table.sheet", el("thead", el("tr", head)), el("tbody", rows));
}

function unseen(view) {
  const suits = [..."CDHS"].map((suit) => {
    const cards = view.unseen_cards.filter((card) => card[1] === suit).reverse();
    return [el("dt", suitName(`A${suit}`)), el("dd", cards.map(rankSymbol).join(" ") || "none")];
  });
  return el("figure.unseen", el("figcaption", "In other hands"), el("dl", suits));
}
