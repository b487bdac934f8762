// The review of one seat: the graph, and the costliest decisions as that seat saw them.

import { api } from "./api.js";
import { topBar } from "./board.js";
import { cardImage, cardName, cardSymbol } from "./cards.js";
import { downloadButton } from "./dialogs.js";
import { button, count, el, percent, put, sentence } from "./dom.js";
import { graph } from "./graph.js";
import { listenForKeys } from "./input.js";

const SHOWN_AT_FIRST = 6;

export async function reviewScreen(signal, id, wantedSeat) {
  const match = await api.record(id);
  const seat = match.known_seats.includes(wantedSeat) ? wantedSeat : match.near;
  const waiting = el("p.panel.waiting.centred", { role: "status" }, cardImage(null), "Going over every decision…");
  const body = el("div", waiting);
  api.review(id, seat).then(
    (review) => put(body, findings(match, review)),
    (error) => put(waiting, sentence(error.message)),
  );
  const tabs = match.known_seats.map((each) =>
    button(match.labels[each], { href: `#/review/${id}/${each}`, "aria-current": each === seat && "page" }),
  );
  const actions = [
    button("New match", { href: "#/", symbol: "play", kind: "primary" }),
    button("Step through", { href: `#/replay/${id}`, symbol: "eye" }),
    downloadButton(match, "Download the record"),
  ];
  const news = match.result?.text ?? "The match is not over yet.";
  const heading = el(
    "header.wrapped",
    el("div", el("h1", "Review"), el("p", news)),
    el("nav.tabs.wrapped", { "aria-label": "Seats" }, tabs),
  );
  listenForKeys(signal);
  return { element: el("div.page", topBar(), el("div.review.stack", heading, body, el("div.actions", actions))) };
}

function findings(match, { seat, chances, mistakes, decisions, judge }) {
  if (!chances.length) return el("p.panel", "This seat has not played a card yet.");
  const whose = seat === match.you ? "Your" : `${match.labels[seat]}’s`;
  const items = mistakes.map((mistake, index) => mistakeItem(match, mistake, index));
  const showAll = () => {
    for (const item of items) item.hidden = false;
    more.hidden = true;
  };
  const more = button(`Show all ${items.length}`, { hidden: items.length <= SHOWN_AT_FIRST, onclick: showAll });
  const found = mistakes.length ? count(mistakes.length, "clear mistake") : "No clear mistake";
  const method =
    `Each card is judged only from what the seat could see, by playing out guessed deals with ${judge}. ` +
    "A difference that could be luck is not called a mistake. Hints may come from another player, who can disagree.";
  return [
    el(
      "section.panel",
      el("h2", `${whose} chance of winning`),
      graph(chances, mistakes.slice(0, SHOWN_AT_FIRST), (index) => items[index].focus()),
    ),
    el("h2.found", `${found} in ${count(decisions, "decision")}`),
    el("p.note", method),
    el("ol.mistakes", items),
    el("div.actions", more),
  ];
}

function mistakeItem(match, { round, trick, view, played, better, played_chance, better_chance, cost, error }, index) {
  const marked = (card) => {
    const mark = { [played]: "played", [better]: "better" }[card];
    return el(mark ? `span.${mark}` : "span", cardImage(card), mark ? el("small", mark) : null);
  };
  const laid = view.trick.map(([seat, card]) =>
    el("span", cardImage(card, { alt: `${match.labels[seat]}: ${cardName(card)}` })),
  );
  const group = (caption, cards) => el("figure", el("figcaption", caption), el("div.spread", cards));
  const price = [`−${(100 * cost).toFixed(1)}%`, el("small", ` ± ${(100 * error).toFixed(1)}`)];
  const left = `${cardSymbol(played)} left a chance of ${percent(played_chance)}.`;
  const [tricks, points] = [view.tricks_won[view.seat], view.penalty_points[view.seat]];
  const link = el("a", { href: `#/replay/${match.id}/${round}/${view.plays.length}` }, "See it on the table");
  return el(
    "li.panel.stack",
    { tabindex: -1, hidden: index >= SHOWN_AT_FIRST },
    el(
      "header.across",
      el("span.marker.centred", index + 1),
      el("h3", `Round ${round}, trick ${trick}`),
      el("span.cost", { title: "Percentage points of the chance of winning, with the standard error" }, price),
    ),
    el("p", `${left} ${cardSymbol(better)} would have left ${percent(better_chance)}.`),
    el(
      "div.position.wrapped",
      group(laid.length ? "Hand" : "Hand, to lead", view.hand.map(marked)),
      laid.length > 0 && group("On the table", laid),
    ),
    el("p.note", `${count(tricks, "trick")} and ${count(points, "penalty point")} so far. `, link),
  );
}
