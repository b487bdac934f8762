// The review of one seat: the graph, and the costliest decisions as that seat saw them.

import { api } from "./api.js";
import { topBar } from "./board.js";
import { cardImage } from "./cards.js";
import { caveatNote } from "./coach.js";
import { downloadButton } from "./dialogs.js";
import { button, count, el, put, sentence } from "./dom.js";
import { matchPicker, recordScreen } from "./files.js";
import { graph } from "./graph.js";
import { listenForKeys } from "./input.js";
import { mistakeItem } from "./mistake.js";

const SHOWN_AT_FIRST = 6;
const PROGRESS_EVERY = 400;

export const reviewScreen = recordScreen("review", (signal, match, wantedSeat) => {
  const seat = match.known_seats.includes(wantedSeat) ? wantedSeat : match.near;
  const body = el("div");
  load(body, match, seat, signal);
  const tabs = match.known_seats.map((each) =>
    button(match.labels[each], { href: `#/review/${match.id}/${each}`, "aria-current": each === seat && "page" }),
  );
  const actions = [
    button("New match", { href: "#/", symbol: "play", kind: "primary" }),
    button("Step through", { href: `#/replay/${match.id}/${match.first_round}/0/${seat}`, symbol: "eye" }),
    downloadButton(match, "Download the record"),
  ];
  const news = match.result?.text ?? "The match is not over yet.";
  const heading = el(
    "header.wrapped",
    el("div", el("h1", "Review"), el("p", news)),
    el("nav.tabs.wrapped", { "aria-label": "Seats" }, tabs),
  );
  listenForKeys(signal);
  const page = el("div.review.stack", heading, body, el("div.actions", actions));
  return { element: el("div.page", topBar(matchPicker("review", match.file)), page) };
});

/** Fills `body` with the progress, and then with the findings or the way to ask again. */
async function load(body, match, seat, signal) {
  const bar = el("progress", { "aria-label": "The review" });
  const status = el("p", { role: "status" }, "Going over every decision…");
  put(body, el("div.panel.reviewing.centred", cardImage(null), status, bar));
  // If the server has stopped, the review's own request says so.
  const measure = () => api.reviewProgress(match.id, seat).then(({ done }) => (bar.value = done), () => {});
  const timer = setInterval(measure, PROGRESS_EVERY);
  try {
    put(body, findings(match, await api.review(match.id, seat, signal)));
  } catch (error) {
    const retry = button("Try again", { kind: "primary", onclick: () => load(body, match, seat, signal) });
    const reason = el("p", { role: "alert" }, `The review failed. ${sentence(error.message)}`);
    put(body, el("div.panel.reviewing.centred", reason, retry));
  } finally {
    clearInterval(timer);
  }
}

function findings(match, { seat, chances, mistakes, decisions, judge, caveat }) {
  if (!chances.length) return el("p.panel", "This seat has not played a card yet.");
  const isYours = seat === match.you;
  const items = mistakes.map((mistake, index) => mistakeItem(match, mistake, index + 1));
  for (const item of items.slice(SHOWN_AT_FIRST)) item.hidden = true;
  const showAll = () => {
    for (const item of items) item.hidden = false;
    more.hidden = true;
    items[SHOWN_AT_FIRST].focus();
  };
  const more = button(`Show all ${items.length}`, { hidden: items.length <= SHOWN_AT_FIRST, onclick: showAll });
  const found = mistakes.length ? count(mistakes.length, "clear mistake") : "No clear mistake";
  const method =
    `The coach is ${judge}, who also gives the hints. It judges each card only from what the seat could see, by ` +
    "playing out guessed deals. A difference that could be luck is not called a mistake.";
  return [
    el(
      "section.panel",
      el("h2", `${isYours ? "Your" : `${match.labels[seat]}’s`} chance of winning`),
      graph(chances, mistakes.slice(0, SHOWN_AT_FIRST), (index) => items[index].focus()),
    ),
    el("h2.found", `${found} in ${count(decisions, "decision")}`),
    el("p.note", method, !isYours && mistakes.length > 0 && ` Below, “you” is ${match.labels[seat]}.`),
    caveatNote(caveat),
    el("ol.mistakes", items),
    el("div.actions", more),
  ];
}
