// The server is always ahead of the table. This turns its answers into moments, which the table shows one at a time.
//
// A moment has a `position` and a `text`. It ends by itself if it `lasts` so many milliseconds, and otherwise waits for
// the player, who is `choosing` a card or reading a `sheet`. `motion` names the board's way into it. While a finished
// trick still lies on the table, `scores` is the position before its last card.

import { lastPlay, played, prompt, roundOf, taken } from "./board.js";
import { downloadButton, roundSheet } from "./dialogs.js";
import { button, el, sentence, toast } from "./dom.js";
import { remember, settings } from "./settings.js";
import { startMatch } from "./start.js";

export const GO_ON = { action: "go on" };
export const REFRESH = { action: "refresh" };
export const GONE = 404;

/** What is known at a moment: the position that the plates show, and the rounds that have been scored. */
export function knownAt(match, moment) {
  const scores = moment.scores ?? moment.position;
  return { scores, rounds: match.rounds.slice(0, scores.round - match.first_round + scores.round_is_over) };
}

/** The same picture, with nothing to answer. */
export const frozen = ({ position, scores }) => ({ position, scores, text: "" });

export function* onArrival(match) {
  const position = match.round_end ?? match.position;
  if (match.warnings.length && !match.result) yield { position, text: "", sheet: theWarnings(match) };
  yield* afterCards(match);
  yield { position: match.position, text: "", lasts: 400 };
}

/** `before` is the position that the move was made in. */
export function* afterMove(match, before) {
  for (const position of match.steps) {
    yield* cardIsPlayed(match, position, before);
    before = position;
  }
  yield* afterCards(match);
}

/** `shown` is the moment at which the player asked for it. */
export function* afterUndo(match, shown) {
  const reopened = (shown.scores ?? shown.position).round_is_over || shown.position.round > match.position.round;
  goOn(match);
  yield yourTurn(match, reopened ? `Round ${match.position.round} is open again. ` : "");
}

function* cardIsPlayed(match, position, before) {
  const yoursNext = position.turn === match.you;
  const laid = { position, motion: "putDown", text: played(match, position), lasts: 600 };
  if (position.trick.length) return yield { ...laid, lasts: yoursNext ? 250 : 600 };
  const text = taken(match, position, before);
  yield { ...laid, scores: before };
  yield { position, scores: before, text, lasts: 750 };
  yield { position, scores: before, text, motion: "sweep", lasts: 420 };
  if (!position.round_is_over && !yoursNext) yield { position, text, lasts: 250 };
}

function* afterCards(match) {
  const { position, result, round_end } = match;
  if (result) return yield { position, text: result.text, sheet: theResult(match) };
  if (round_end && !wentOn(match)) {
    const sheet = roundIsOver(match);
    const text = roundOf(match, round_end).verdict;
    yield { position: round_end, text, sheet, lasts: sheet.goesByItself ? 3500 : undefined };
    goOn(match);
  }
  if (!lastPlay(position)) yield { position, text: "", motion: "deal", lasts: 800 };
  if (match.your_turn) yield yourTurn(match);
}

const yourTurn = ({ position }, news = "") => ({ position, text: news + prompt(position), choosing: true });

// Going on from a sheet is no move, so the server cannot know of it after a reload.
const goOn = ({ id, version }) => remember({ wentOn: `${id}/${version}` });
const wentOn = ({ id, version }) => settings.wentOn === `${id}/${version}`;

// A sheet lies on the table until the player goes on. Each of its actions is a link, or a `move` to ask the table for.

const HOME = { label: "Start screen", href: "#/" };

/** It covers the hand on a phone, so it offers nothing that a stray tap could not take back. */
function roundIsOver(match) {
  const { rounds, you, rules, position, round_end } = match;
  const isOut = (round) => round?.game_points[you] >= rules.out_at;
  const justOut = isOut(rounds.at(-1)) && !isOut(rounds.at(-2));
  const playsOn = position.seated.includes(you);
  return {
    title: justOut ? "You are out" : `Round ${round_end.round} is over`,
    text: rounds.at(-1).verdict,
    round: rounds.at(-1),
    actions: [{ label: !justOut ? "Next round" : playsOn ? "Play on" : "Watch the rest", move: GO_ON }],
    goesByItself: !justOut && !playsOn,
  };
}

function theResult({ result, rounds, you, players, rules, id, obstacle, warnings }) {
  const again = you === null ? "Watch again" : "Play again";
  return {
    title: you === null ? "The match is over" : result.winners.includes(you) ? "You win!" : "You lose",
    text: [rounds.at(-1).verdict, result.text, ...warnings.map(sentence)].join(" "),
    round: rounds.at(-1),
    actions: [
      { label: "Review", href: `#/review/${id}`, symbol: "graph" },
      { label: again, symbol: "play", onclick: () => (obstacle ? toast(obstacle) : startMatch(players, rules)) },
    ],
    download: true,
    isLast: true,
  };
}

function theWarnings({ warnings }) {
  const actions = [HOME, { label: "Go on anyway", move: GO_ON }]; // a stray Enter must not accept it
  return { title: "Not the same opponent", text: warnings.map(sentence).join(" "), actions };
}

export function theTrouble({ status, message }) {
  if (status === GONE) return { title: "This match is gone", text: "It has been deleted.", actions: [HOME], isLast: true };
  const actions = [{ label: "Try again", move: REFRESH }, HOME];
  return { title: "That did not work", text: sentence(message), actions, isLast: true };
}

export function drawSheet(match, { title, text, round, actions, download }, ask) {
  const buttons = actions.map(({ label, move, ...more }, index) =>
    button(label, { kind: index ? undefined : "primary", ...(move && { onclick: () => ask(move) }), ...more }),
  );
  return el(
    "section.panel.stack",
    { "aria-label": title },
    el("h2", title),
    el("p.verdict", round ? {} : { role: "alert" }, text),
    round && roundSheet(match, round),
    el("div.actions", buttons, download && downloadButton(match, "Record")),
  );
}
