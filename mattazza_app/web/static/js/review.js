// The review of one seat: the graph, and the costliest decisions as that seat saw them.

import { api } from "./api.js";
import { topBar } from "./board.js";
import { cardImage, cardName, rankSymbol, suitName } from "./cards.js";
import { advisedAt, cardWord, caveatNote, explanation, practiceNote, tryAgainButton } from "./coach.js";
import { downloadButton, roundSheet } from "./dialogs.js";
import { button, count, el, put, sentence } from "./dom.js";
import { matchPicker, recordScreen } from "./files.js";
import { graph } from "./graph.js";
import { listenForKeys } from "./input.js";

const SHOWN_AT_FIRST = 6;
const PROGRESS_EVERY = 400;

export const reviewScreen = recordScreen("review", (visit, match, seat) => {
  if (!match.known_seats.includes(seat)) {
    location.replace(`#/review/${match.id}/${match.near}`); // one address for each review, and so one place
    return new Promise(() => {});
  }
  const body = el("div");
  const tabs = match.known_seats.map((each) =>
    button(match.labels[each], { href: `#/review/${match.id}/${each}`, "aria-current": each === seat && "page" }),
  );
  const actions = [
    button("New match", { href: "#/", symbol: "play", kind: "primary" }),
    button("Step through", { href: `#/replay/${match.id}/${match.first_round}/0/${seat}`, symbol: "eye" }),
    downloadButton(match, "Download the record"),
  ];
  const isOut = match.rounds.at(-1)?.game_points[match.you] >= match.rules.out_at;
  const news = match.result?.text ?? (isOut ? "You are out, so you have lost." : "The match is not over yet.");
  const heading = el(
    "header.wrapped",
    el("div", el("h1", "Review"), el("p", news)),
    el("nav.tabs.wrapped", { "aria-label": "Seats" }, tabs),
  );
  listenForKeys(visit.signal);
  const page = el("div.review.stack", heading, body, el("div.actions", actions));
  const element = el("div.page", topBar(matchPicker("review", match.file)), page);
  return { element, shown: () => load(body, match, seat, visit) };
});

/** Fills `body` with the progress, and then with the findings or the way to ask again. */
async function load(body, match, seat, visit) {
  const bar = el("progress", { "aria-label": "The review" });
  const status = el("p", { role: "status" }, "Going over every decision…");
  put(body, el("div.panel.reviewing.centred", cardImage(null), status, bar));
  // If the server has stopped, the review's own request says so.
  const measure = () => api.reviewProgress(match.id, seat).then(({ done }) => (bar.value = done), () => {});
  const timer = setInterval(measure, PROGRESS_EVERY);
  try {
    put(body, findings(match, await api.review(match.id, seat, visit.signal), visit.place));
  } catch (error) {
    const retry = button("Try again", { kind: "primary", onclick: () => load(body, match, seat, visit) });
    const reason = el("p", { role: "alert" }, `The review failed. ${sentence(error.message)}`);
    put(body, el("div.panel.reviewing.centred", reason, retry));
  } finally {
    clearInterval(timer);
  }
}

function findings(match, { seat, chances, mistakes, decisions, judge, caveat }, place) {
  if (!chances.length) return el("p.panel", "This seat has not played a card yet.");
  const isYours = seat === match.you;
  const items = mistakes.map((mistake, index) => mistakeItem(advisedAt(match, seat), mistake, index + 1));
  const [list, more] = [el("ol.mistakes"), el("div.actions")];
  const draw = () => {
    const shown = place.showsAll ? items : items.slice(0, SHOWN_AT_FIRST);
    put(list, shown);
    put(more, shown.length < items.length && button(`Show all ${items.length}`, { onclick: showAll }));
  };
  const showAll = () => {
    place.showsAll = true;
    draw();
    items[SHOWN_AT_FIRST].focus();
  };
  draw();
  const found = mistakes.length ? count(mistakes.length, "clear mistake") : "No clear mistake";
  const method =
    `The coach is ${judge}, who also gives the hints. It judges each card only from what the seat could see, by ` +
    "simulating the hidden cards many times. A difference that could be luck is not called a mistake.";
  return [
    el(
      "section.panel",
      el("h2", `${isYours ? "Your" : `${match.labels[seat]}’s`} chance of winning`),
      graph(chances, mistakes.slice(0, SHOWN_AT_FIRST), (index) => items[index].focus()),
    ),
    el("h2.found", `${found} in ${count(decisions, "decision")}`),
    el("p.note", method, !isYours && mistakes.length > 0 && ` Below, “you” is ${match.labels[seat]}.`),
    caveatNote(caveat),
    list,
    more,
  ];
}

/** One mistake, with all that its seat knew. */
function mistakeItem(match, mistake, rank) {
  const { round, trick, plays, view, played, better, cost } = mistake;
  const marked = (card) => {
    const mark = { [played]: "played", [better]: "better" }[card];
    return el(mark ? `span.${mark}` : "span", cardImage(card), mark ? el("small", mark) : null);
  };
  const laid = view.trick.map(([seat, card]) =>
    el("span", cardImage(card, { alt: `${match.labels[seat]}: ${cardName(card)}` })),
  );
  const group = (caption, cards) => el("figure", el("figcaption", caption), el("div.spread", cards));
  const matches = Math.round(100 * cost);
  const gain = ` wins about ${matches} more ${matches === 1 ? "match" : "matches"} in 100.`;
  const href = `#/replay/${match.id}/${round}/${plays}/${view.seat}/1`;
  return el(
    "li.panel.stack",
    { tabindex: -1 },
    el("header.across", el("span.marker.centred", rank), el("h3", `Round ${round}, trick ${trick}`)),
    el("p", match.labels[view.seat], " played ", cardWord(played), ", but ", cardWord(better), gain),
    explanation(match, mistake.explanation),
    el(
      "div.position.wrapped",
      group(laid.length ? "Hand" : "Hand, to lead", view.hand.map(marked)),
      laid.length > 0 && group("On the table", laid),
    ),
    el("div.known.wrapped", roundSheet(match, view, view.seat), unseen(view)),
    el("div.actions", button("See it on the table", { href, symbol: "eye" }), tryAgainButton(match, mistake)),
    practiceNote(match, view.seat),
  );
}

function unseen(view) {
  const suits = [..."CDHS"].map((suit) => {
    const cards = view.unseen_cards.filter((card) => card[1] === suit).reverse();
    return [el("dt", suitName(`A${suit}`)), el("dd", cards.map(rankSymbol).join(" ") || "none")];
  });
  return el("figure.unseen", el("figcaption", "In other hands"), el("dl", suits));
}
