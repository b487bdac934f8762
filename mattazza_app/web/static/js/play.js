// The live table: send a move, show the cards that followed it, then wait for the human or ask for more.

import { api } from "./api.js";
import { Board } from "./board.js";
import { cardName, suitName } from "./cards.js";
import { downloadButton, roundSheet, showLastTrick, showRules, showScores } from "./dialogs.js";
import { button, el, listenForKeys, put, toast } from "./dom.js";
import { pause } from "./motion.js";
import { options } from "./options.js";
import { startMatch } from "./start.js";
import { lastPlay, played, prompt, roundOf, taken } from "./words.js";

const STALE = 409;

export async function playScreen(signal, id) {
  const table = new LiveTable(await api.table(id), signal);
  return { element: table.board.element, shown: () => table.open() };
}

class LiveTable {
  constructor(state, signal) {
    Object.assign(this, { state, signal, busy: false, paused: false, queued: null, byKeyboard: false });
    this.board = new Board(state, (card) => this.choose(card));
    this.yours = this.board.seats[state.you];
    const tool = (label, symbol, key, onclick) => button(label, { symbol, key, onclick, kind: "tool" });
    this.buttons = {
      hint: tool("Hint", "hint", "H", () => this.hint()),
      pause: tool("Pause", "pause", "P", () => this.setPaused(true)),
      resume: tool("Go on", "play", "P", () => this.setPaused(false)),
      skip: tool("Skip to end", "last", "E", () => this.act("skip")),
      undo: tool("Undo", "undo", "U", () => this.act("undo")),
      last: tool("Last trick", "eye", "L", () => showLastTrick(this.state, this.board.position.last_trick)),
      scores: tool("Scores", "scores", "S", () => showScores(this.state)),
    };
    put(this.board.tools, Object.values(this.buttons));
    listenForKeys(signal, { ArrowLeft: () => this.yours?.moveFocus(-1), ArrowRight: () => this.yours?.moveFocus(1) });
    document.addEventListener("keydown", () => (this.byKeyboard = true), { signal });
    document.addEventListener("pointerdown", () => (this.byKeyboard = false), { signal });
  }

  async open() {
    this.busy = true;
    this.drawTools();
    if (lastPlay(this.state.position)) this.board.draw(this.state.position);
    else this.board.deal(this.state.position);
    if (!options.knowsRules && this.yours) await showRules();
    if (!this.state.your_turn && !this.state.result) await this.wait(800);
    this.settle();
  }

  /** Whether what is being shown has been overtaken, by a click or by leaving the screen. */
  get hurried() {
    return Boolean(this.queued) || this.signal.aborted;
  }

  async wait(length) {
    if (!this.hurried) await Promise.race([pause(length), new Promise((resolve) => (this.wake = resolve))]);
  }

  choose(card) {
    const { position, your_turn } = this.state;
    if (this.busy || !your_turn) return;
    if (position.legal_cards.includes(card)) this.act("play", card);
    else this.board.say(`You must follow ${suitName(position.trick[0][1])}, as you have some.`, true);
  }

  /** An undo or a skip cuts short what is being shown. */
  async act(action, card) {
    if (this.busy) {
      this.queued = action;
      this.wake?.();
      return;
    }
    this.busy = true;
    this.board.draw(this.state.position);
    try {
      this.state = await api.move(this.state, action, card);
      await this.show(this.state.steps);
    } catch (error) {
      await this.recover(error);
    }
    this.settle();
  }

  async recover(error) {
    if (this.signal.aborted) return;
    toast(error.message);
    if (error.status === STALE) this.state = await api.table(this.state.id).catch(() => this.state);
    this.paused = !this.state.your_turn;
    this.queued = null;
  }

  async show(steps) {
    for (const step of steps) {
      if (this.hurried) return;
      await this.showCard(step);
    }
    const last = steps.at(-1);
    if (!last?.round_is_over || this.state.result || this.hurried) return;
    await this.showVerdict(last);
    if (this.hurried) return;
    this.board.say("");
    this.board.deal(this.state.position);
    await this.wait(800);
  }

  async showCard(step) {
    const [board, before, endsTrick] = [this.board, this.board.position, !step.trick.length];
    board.putDown(step, endsTrick ? before : step);
    board.say(played(this.state, step));
    this.drawTools();
    await this.wait(!endsTrick && step.turn === this.state.you ? 250 : 600);
    if (!endsTrick) return;
    board.say(taken(this.state, step, before));
    await this.wait(750);
    board.sweep();
    await this.wait(420);
    board.draw(step);
    this.drawTools();
    if (step.turn !== this.state.you) await this.wait(250);
  }

  /** A player goes on by a click. For a watcher the sheet goes by itself. */
  async showVerdict(position) {
    const [state, round] = [this.state, roundOf(this.state, position)];
    const before = state.rounds.at(-2)?.game_points[state.you] ?? 0;
    const wasIn = state.you !== null && before < state.rules.out_at;
    const justOut = wasIn && state.can_skip;
    const clicked = new Promise((resolve) => (this.wake = resolve));
    const goOn = justOut ? (state.position.seated.includes(state.you) ? "Play on" : "Watch the rest") : "Next round";
    this.announce(justOut ? "You are out" : `Round ${position.round} is over`, round, [
      button(goOn, { kind: "primary", onclick: this.wake }),
      justOut && button("Skip to the end", { symbol: "last", onclick: () => this.act("skip") }),
    ]);
    this.board.say(round.verdict);
    await (wasIn || this.paused ? clicked : Promise.race([clicked, pause(3500)]));
    put(this.board.notice);
  }

  showResult() {
    const { result, rounds, you, players, rules, id } = this.state;
    const title = you === null ? "The match is over" : result.winners.includes(you) ? "You win!" : "You lose";
    const actions = [
      button("Review", { href: `#/review/${id}`, symbol: "graph", kind: "primary" }),
      button(you === null ? "Watch again" : "Play again", {
        symbol: "play",
        onclick: () => startMatch(players, rules),
      }),
      downloadButton(this.state, "Record"),
    ];
    this.announce(title, rounds.at(-1), actions, result.text);
    this.board.say(result.text);
  }

  announce(title, round, actions, more = "") {
    const heading = el("h2", title);
    const parts = [el("p.verdict", `${round.verdict} ${more}`), roundSheet(this.state, round)];
    const panel = el("section.panel.stack", { "aria-label": title }, heading, parts, el("div.actions", actions));
    put(this.board.notice, panel);
    if (!document.querySelector("dialog[open]")) panel.querySelector(".primary").focus({ preventScroll: true });
  }

  /** Draw the match as it stands, and do whatever comes next. */
  settle() {
    if (this.signal.aborted) return;
    const { state, queued } = this;
    Object.assign(this, { busy: false, queued: null });
    this.board.draw(state.position, { choosing: state.your_turn });
    this.drawTools();
    if (state.result) this.showResult();
    else if (queued && state[`can_${queued}`]) this.act(queued);
    else if (state.your_turn) this.askForCard();
    else if (this.paused) this.board.say("Paused.");
    else this.act("advance");
  }

  askForCard() {
    this.paused = false;
    this.board.say(prompt(this.state.position), true);
    if (this.byKeyboard && !this.yours.hand.querySelector(".legal:focus")) this.yours.moveFocus(1);
  }

  setPaused(paused) {
    this.paused = paused;
    this.drawTools();
    if (!this.busy) this.settle();
  }

  drawTools() {
    const { state, buttons } = this;
    const hasCards = state.position.seated.includes(state.you);
    const stopped = this.paused && !state.your_turn;
    buttons.hint.hidden = stopped || !hasCards;
    buttons.pause.hidden = stopped || hasCards;
    buttons.resume.hidden = !stopped;
    buttons.skip.hidden = !state.can_skip;
    buttons.undo.hidden = !this.yours;
    buttons.hint.disabled = this.busy || !state.your_turn;
    buttons.pause.disabled = Boolean(state.result);
    buttons.undo.disabled = !state.can_undo;
    buttons.last.disabled = !this.board.position?.last_trick;
  }

  async hint() {
    const state = this.state;
    try {
      const { player, cards } = await api.hint(state);
      if (this.busy || state !== this.state) return;
      const [best, name] = [cards[0], cardName(cards[0].card)];
      this.yours.showHint(cards);
      const liking = `Hint: ${player} prefers the ${name}.`;
      this.board.say(cards.length > 1 ? liking : `The ${name} is your only legal card.`, true);
      if (this.byKeyboard) this.yours.cards.get(best.card).focus();
    } catch (error) {
      await this.recover(error);
      if (!this.busy) this.settle();
    }
  }
}
