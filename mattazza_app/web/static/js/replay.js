// Stepping through a record, card by card.

import { api } from "./api.js";
import { Board, does, played, roundOf, taken } from "./board.js";
import { advisedAt, explanation, practiceNote, tryAgainButton } from "./coach.js";
import { showScores } from "./dialogs.js";
import { button, el, icon, put, toast } from "./dom.js";
import { matchPicker, recordScreen } from "./files.js";
import { listenForKeys } from "./input.js";
import { pause } from "./settings.js";

export const replayScreen = recordScreen("replay", async ({ signal }, match, round, plays = 0, seat, isJudged) => {
  const near = match.known_seats.includes(seat) ? seat : match.near;
  const replay = new Replay({ ...(isJudged ? advisedAt(match, near) : match), near }, signal, isJudged ? { round, plays } : null);
  await replay.show(round ?? match.first_round, plays);
  return { element: replay.board.element };
});

/** The explanation may cover the heading, so this says where we are. */
function choosing(match, { round, tricks_won, turn, trick }) {
  const number = tricks_won.reduce((sum, tricks) => sum + tricks, 1);
  return `Round ${round}, trick ${number}: ${match.labels[turn]} to ${trick.length ? "play" : "lead"}.`;
}

class Replay {
  /** `decision` is the place of a mistake that the review sent the reader to, if it did. */
  constructor(match, signal, decision) {
    Object.assign(this, { match, signal, decision, rounds: new Map(), running: null, queue: Promise.resolve() });
    this.address = location.hash;
    this.board = new Board(match, null, matchPicker("replay", match.file));
    const step = (label, symbol, key, move) =>
      button(label, { symbol, key, kind: "tool.bare", onclick: () => this.go(move) });
    this.back = [
      step("Previous round", "first", "ArrowUp", () => this.show(this.plays ? this.round : this.round - 1, 0)),
      step("Previous card", "back", "ArrowLeft", () => this.step(-1)),
    ];
    this.on = [
      step("Next card", "next", "ArrowRight", () => this.step(1)),
      step("Next round", "last", "ArrowDown", () => this.nextRound()),
    ];
    const onclick = () => (this.running ? this.setRunning(null) : this.run());
    this.runButton = button("Play through", { key: "P", kind: "tool.bare", onclick });
    const oninput = ({ target: { valueAsNumber } }) => this.go(() => this.show(this.round, valueAsNumber));
    this.slider = el("input", { type: "range", min: 0, "aria-label": "Cards played in this round", oninput });
    const scores = button("Scores", { symbol: "scores", key: "S", kind: "tool", onclick: () => showScores(match) });
    const href = `#/review/${match.id}/${match.near}`;
    const review = button("Review", { symbol: "graph", kind: "tool", href });
    put(this.board.tools, this.back, this.runButton, this.on, this.slider, scores, review);
    this.setRunning(null);
    listenForKeys(signal);
    document.addEventListener("click", ({ target }) => target.closest("a") && this.keepPlace(), { signal });
  }

  /** Moves take turns, because one may have to fetch a round. A move by hand stops the automatic play. */
  go(move, byHand = true) {
    if (byHand && this.running) this.setRunning(null);
    this.queue = this.queue.then(move).catch((error) => {
      this.setRunning(null);
      toast(error.message);
    });
    return this.queue;
  }

  setRunning(running) {
    this.running = running;
    const [label, symbol] = running ? ["Pause", "pause"] : ["Play through", "play"];
    Object.assign(put(this.runButton, icon(symbol)), { ariaLabel: label, title: `${label} (P)` });
  }

  async run() {
    const turn = Symbol();
    this.setRunning(turn);
    while (this.running === turn && !this.signal.aborted && !this.atTheEnd) {
      await this.go(() => this.step(1), false);
      await pause(this.board.position.round_is_over ? 3000 : this.board.position.trick.length ? 600 : 1400);
    }
    if (this.running === turn) this.setRunning(null);
  }

  get lastPlays() {
    return this.rounds.get(this.round).length - 1;
  }

  get atTheEnd() {
    return this.round === this.match.last_round && this.plays === this.lastPlays;
  }

  nextRound() {
    return this.round < this.match.last_round ? this.show(this.round + 1, 0) : this.show(this.round, Infinity);
  }

  step(by) {
    const plays = this.plays + by;
    if (plays < 0) return this.round > this.match.first_round && this.show(this.round - 1, Infinity);
    return plays > this.lastPlays ? this.nextRound() : this.show(this.round, plays);
  }

  async show(wantedRound, wantedPlays) {
    const { match, board } = this;
    const round = Math.max(match.first_round, Math.min(wantedRound, match.last_round));
    if (!this.rounds.has(round)) this.rounds.set(round, await api.round(match.id, round));
    const positions = this.rounds.get(round);
    const plays = Math.min(wantedPlays, positions.length - 1);
    const [position, isNext] = [positions[plays], round === this.round && plays === this.plays + 1];
    // A lead is chosen at an empty table, but whoever steps forward must see the trick before it end.
    const isDecision =
      round === this.decision?.round && plays === this.decision.plays && !(isNext && !position.trick.length);
    if (isNext) board.putDown(position);
    else board.draw(position, { keepTrick: !isDecision });
    Object.assign(this, { round, plays });
    const news = isDecision ? choosing(match, position) : this.news(position, positions[plays - 1]);
    board.say(news, position.round_is_over);
    if (isDecision) this.showVerdict(position).catch((error) => this.signal.aborted || toast(error.message));
    Object.assign(this.slider, { max: positions.length - 1, value: plays });
    for (const each of this.back) each.disabled = round === match.first_round && !plays;
    for (const each of this.on) each.disabled = this.atTheEnd;
    this.place = `#/replay/${match.id}/${round}/${plays}/${match.near}${isDecision ? "/1" : ""}`;
    clearTimeout(this.addressTimer); // browsers limit how often the address may change
    this.addressTimer = setTimeout(() => this.keepPlace(), 200);
  }

  /** Put the position in the address, for a reload and for Back. */
  keepPlace() {
    // A link changes the address some time before the signal aborts.
    if (this.signal.aborted || location.hash !== this.address) return;
    this.address = this.place;
    history.replaceState(null, "", this.place);
  }

  /** The server has the review already, unless it has been restarted. */
  async showVerdict(position) {
    const { match, board, decision } = this;
    const { mistakes } = await api.review(match.id, match.near, this.signal);
    const mistake = mistakes.find(({ round, plays }) => round === decision.round && plays === decision.plays);
    if (!mistake || board.position !== position) return;
    for (const word of ["played", "better"]) board.seats[match.near].mark(mistake[word], word);
    const again = el("div.again.across", tryAgainButton(match, mistake), practiceNote(match, match.near));
    board.advise(explanation(match, mistake.explanation), again);
  }

  news(position, before) {
    const match = this.match;
    const ending = this.atTheEnd ? ` ${match.result?.text ?? "The record stops here."}` : "";
    if (position.round_is_over) return roundOf(match, position).verdict + ending;
    if (!before) return `${does(match, position.dealer, "deal")}. ${does(match, position.turn, "lead")}.${ending}`;
    return (position.trick.length ? played(match, position) : taken(match, position, before)) + ending;
  }
}
