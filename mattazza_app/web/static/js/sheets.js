// The sheets that lie on the table until the player goes on. Each action is a link or a `move` to ask the table for.

import { downloadButton, roundSheet } from "./dialogs.js";
import { button, el, sentence, toast } from "./dom.js";
import { startMatch } from "./start.js";

export const GO_ON = { action: "go on" };
export const REFRESH = { action: "refresh" };
export const GONE = 404;

const HOME = { label: "Start screen", href: "#/" };

/** It covers the hand on a phone, so it offers nothing that a stray tap could not take back. */
export function roundIsOver(match) {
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

export function theResult({ result, rounds, you, players, rules, id, obstacle, warnings }) {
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

export function theWarnings({ warnings }) {
  const actions = [{ label: "Go on anyway", move: GO_ON }, HOME];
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
