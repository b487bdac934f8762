// The live table: show moments until a move is due, send that move, and show the moments that its answer holds.
// Everything on the screen is drawn from `moment`. `match` is further on, and would give away what is still to come.

import { api } from "./api.js";
import { Board } from "./board.js";
import { cardName, suitName } from "./cards.js";
import { caveatNote, reasonText } from "./coach.js";
import { showLastTrick, showRules, showScores } from "./dialogs.js";
import { button, enable, put, relabel, toast } from "./dom.js";
import { listenForKeys, offerFocus, usesKeyboard } from "./input.js";
import { afterMove, afterUndo, frozen, knownAt, onArrival } from "./moments.js";
import { pause } from "./motion.js";
import { options } from "./options.js";
import { drawSheet, GO_ON, GONE, REFRESH, theTrouble } from "./sheets.js";

const STALE = 409;

export async function playScreen(signal, id) {
  const table = new LiveTable(await api.table(id), signal);
  return { element: table.board.element, shown: () => table.run() };
}

class LiveTable {
  /** `asked` is the player's move, until its turn comes to be sent. */
  constructor(match, signal) {
    Object.assign(this, { match, signal, moment: null, asked: null, paused: false, wake: () => {} });
    this.board = new Board(match, (card) => this.choose(card));
    this.yours = this.board.seats[match.you];
    const tool = (label, symbol, key, onclick) => button(label, { symbol, key, onclick, kind: "tool" });
    this.tools = {
      undo: tool("Undo", "undo", "U", () => this.ask({ action: "undo" })),
      hint: tool("Hint", "hint", "H", () => this.hint()),
      pause: tool("Pause", "pause", "P", () => this.setPaused(!this.paused)),
      skip: tool("Skip to end", "last", "E", () => this.ask({ action: "skip" })),
      last: tool("Last trick", "eye", "L", () => showLastTrick(this.match, this.known.scores.last_trick)),
      scores: tool("Scores", "scores", "S", () => showScores({ ...this.match, rounds: this.known.rounds })),
    };
    put(this.board.tools, Object.values(this.tools));
    listenForKeys(signal, { ArrowLeft: () => this.moveFocus(-1), ArrowRight: () => this.moveFocus(1) });
    document.addEventListener("close", () => this.afterDialog(), { signal, capture: true });
    addEventListener("focus", () => this.lookAgain(), { signal });
    signal.addEventListener("abort", () => this.wake());
  }

  get known() {
    return knownAt(this.match, this.moment);
  }

  async run() {
    if (!options.knowsRules && this.yours) {
      this.show(frozen({ position: this.match.round_end ?? this.match.position }));
      await showRules();
    }
    let moments = onArrival(this.match);
    while (!this.signal.aborted) {
      const move = await this.present(moments);
      if (!this.signal.aborted) moments = await this.send(move);
    }
  }

  /** The next move: the player's, which cuts short what is being shown, or else the bots'. */
  async present(moments) {
    for (const moment of moments) {
      if (this.signal.aborted) return null;
      this.show(moment);
      const move = await this.wait(moment.lasts);
      if (move !== GO_ON) return move;
    }
    return { action: "advance" };
  }

  async wait(length) {
    let due = false;
    const ring = () => {
      due = true;
      this.wake();
    };
    if (length !== undefined) pause(length).then(ring);
    while (!this.asked && !(due && !this.paused) && !this.signal.aborted) {
      await new Promise((resolve) => (this.wake = resolve));
    }
    const move = this.asked ?? (this.signal.aborted ? null : GO_ON);
    this.asked = null;
    return move;
  }

  ask(move) {
    Object.assign(this, { asked: move, paused: false }).wake();
  }

  /** The moments that follow from a move. */
  async send({ action, card }) {
    const { match, moment } = this;
    if (action !== "advance") this.show(frozen(moment));
    // An undo or a skip was on offer at the moment on show, but the match may have ended since.
    const tooLate = match[`can_${action}`] === false;
    if (tooLate && match.result && action === "undo") toast("that card ended the match, so it cannot be taken back");
    try {
      if (tooLate || action === REFRESH.action) return onArrival((this.match = await api.table(match.id)));
      this.match = await api.move(match, action, card);
      return action === "undo" ? afterUndo(this.match, moment) : afterMove(this.match, match.position);
    } catch (error) {
      this.asked = null;
      if (error.status !== STALE) return [{ ...frozen(moment), sheet: theTrouble(error) }];
      toast(error.message);
      return this.send(REFRESH);
    }
  }

  /** Another window may have moved, or deleted the match, while this one waited for the player. */
  async lookAgain() {
    const { match, moment } = this;
    if (!moment?.choosing && !moment?.sheet) return;
    const differs = await api.table(match.id).then(
      ({ version }) => version !== match.version,
      ({ status }) => status === GONE,
    );
    if (differs && moment === this.moment) this.ask(REFRESH);
  }

  show(moment) {
    const { board } = this;
    const { position, scores, choosing, motion, sheet } = (this.moment = moment);
    if (motion === "putDown") board.putDown(position, scores);
    else board.draw(position, { choosing, scores, keepTrick: Boolean(scores) });
    if (motion === "deal" || motion === "sweep") board[motion]();
    put(board.notice, sheet && drawSheet(this.match, sheet, (move) => this.ask(move)));
    this.drawControls();
    this.placeFocus();
  }

  /** Each tool keeps its place, and the focus, whether or not it can be used. */
  drawControls() {
    const { match, moment, tools, paused } = this;
    const { scores } = this.known;
    const [hasCards, goesOn] = [scores.seated.includes(match.you), !moment.sheet?.isLast];
    tools.undo.hidden = !this.yours;
    tools.hint.hidden = !hasCards;
    tools.pause.hidden = hasCards;
    relabel(tools.pause, ...(paused ? ["Go on", "play"] : ["Pause", "pause"]));
    enable(tools.undo, goesOn && (match.can_undo || match.result));
    enable(tools.hint, moment.choosing);
    enable(tools.pause, goesOn);
    enable(tools.skip, goesOn && (!this.yours || scores.game_points[match.you] >= match.rules.out_at));
    enable(tools.last, scores.last_trick);
    this.board.say(paused && !moment.sheet ? "Paused." : moment.text, Boolean(moment.choosing));
  }

  setPaused(paused) {
    this.paused = paused;
    this.drawControls();
    this.wake();
  }

  choose(card) {
    const { position, choosing } = this.moment;
    if (!choosing) return;
    if (position.legal_cards.includes(card)) this.ask({ action: "play", card });
    else this.board.say(`You must follow ${suitName(position.trick[0][1])}, as you have some.`, true);
  }

  get sheetButton() {
    return this.board.notice.querySelector(".primary");
  }

  /** On the sheet's button, or on `card` or else the first that can be played. */
  placeFocus(card) {
    const legal = () => (card?.matches(".legal") ? card : this.yours?.hand.querySelector(".legal"));
    offerFocus(() => this.sheetButton ?? (usesKeyboard() ? legal() : null));
  }

  moveFocus(step) {
    if (this.sheetButton) this.sheetButton.focus();
    else this.yours?.moveFocus(step);
  }

  /** The focus comes back to a card only by `placeFocus`, so that the key which closed the dialog plays nothing. */
  afterDialog() {
    const card = this.yours?.hand.querySelector(":focus");
    card?.blur();
    this.placeFocus(card);
  }

  async hint() {
    const { moment } = this;
    try {
      const { player, cards, reason, caveat } = await api.hint(this.match);
      if (moment !== this.moment) return;
      const [best, name] = [cards[0], cardName(cards[0].card)];
      this.yours.showHint(cards);
      const liking = `Hint: ${player} prefers the ${name}.`;
      this.board.say(cards.length > 1 ? liking : `The ${name} is your only legal card.`, true);
      this.board.advise(reasonText(reason), caveatNote(caveat));
      this.yours.hand.querySelector(":focus")?.blur();
      this.placeFocus(this.yours.cards.get(best.card));
    } catch (error) {
      if (moment !== this.moment || this.signal.aborted) return;
      if (error.status !== GONE) toast(error.message);
      if (error.status === GONE || error.status === STALE) this.ask(REFRESH);
    }
  }
}
