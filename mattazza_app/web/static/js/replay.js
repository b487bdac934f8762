// Stepping through a record, card by card.

import { api } from "./api.js";
import { Board } from "./board.js";
import { showScores } from "./dialogs.js";
import { button, el, icon, put, toast } from "./dom.js";
import { listenForKeys } from "./input.js";
import { pause } from "./motion.js";
import { does, played, roundOf, taken } from "./words.js";

export async function replayScreen(signal, id, round, plays = 0) {
  const replay = new Replay(await api.record(id), signal);
  await replay.show(round ?? replay.match.first_round, plays);
  return { element: replay.board.element };
}

class Replay {
  constructor(match, signal) {
    Object.assign(this, { match, signal, rounds: new Map(), running: null, queue: Promise.resolve() });
    this.board = new Board(match, null);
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
    const review = button("Review", { symbol: "graph", kind: "tool", href: `#/review/${match.id}` });
    put(this.board.tools, this.back, this.runButton, this.on, this.slider, scores, review);
    this.setRunning(null);
    listenForKeys(signal);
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
    if (round === this.round && plays === this.plays + 1) board.putDown(positions[plays]);
    else board.draw(positions[plays], { keepTrick: true });
    Object.assign(this, { round, plays });
    board.say(this.news(positions[plays], positions[plays - 1]), positions[plays].round_is_over);
    Object.assign(this.slider, { max: positions.length - 1, value: plays });
    for (const each of this.back) each.disabled = round === match.first_round && !plays;
    for (const each of this.on) each.disabled = this.atTheEnd;
    // The address keeps the place for a reload. Browsers limit how often it may change.
    clearTimeout(this.addressTimer);
    const address = `#/replay/${match.id}/${round}/${plays}`;
    this.addressTimer = setTimeout(() => this.signal.aborted || history.replaceState(null, "", address), 200);
  }

  news(position, before) {
    const match = this.match;
    const ending = this.atTheEnd ? ` ${match.result?.text ?? "The record stops here."}` : "";
    if (position.round_is_over) return roundOf(match, position).verdict + ending;
    if (!before) return `${does(match, position.dealer, "deal")}. ${does(match, position.turn, "lead")}.${ending}`;
    return (position.trick.length ? played(match, position) : taken(match, position, before)) + ending;
  }
}
