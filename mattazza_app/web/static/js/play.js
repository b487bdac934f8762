// The live table: show moments until a move is due, send that move, and show the moments that its answer holds.
// Everything on the screen is drawn from `moment`. `match` is further on, and would give away what is still to come.

import { api } from "./api.js";
import { Board } from "./board.js";
import { cardName, suitName } from "./cards.js";
import { caveatNote, explanation } from "./coach.js";
import { confirmed, showLastTrick, showRules, showScores } from "./dialogs.js";
import { button, enable, put, relabel, toast } from "./dom.js";
import { dialogIsOpen, listenForKeys, offerFocus } from "./input.js";
import {
  afterMove, afterUndo, drawSheet, frozen, GO_ON, GONE, knownAt, onArrival, REFRESH, theTrouble,
} from "./moments.js";
import { pause, setListed, settings } from "./settings.js";

const STALE = 409;

export async function playScreen({ signal }, id) {
  const table = new LiveTable(await api.table(id), signal);
  return { element: table.board.element, shown: () => void table.run() };
}

class LiveTable {
  /** `asked` is the player's move, until its turn comes to be sent. */
  constructor(match, signal) {
    Object.assign(this, { match, signal, moment: null, asked: null, wake: () => {} });
    this.board = new Board(match, (card) => this.choose(card));
    this.yours = this.board.seats[match.you];
    const tool = (label, symbol, key, onclick) => button(label, { symbol, key, onclick, kind: "tool" });
    this.tools = {
      undo: tool("Undo", "undo", "U", () => this.undo()),
      hint: tool("Hint", "hint", "H", () => this.hint()),
      pause: tool("Pause", "pause", "P", () => this.setPaused(!this.paused)),
      skip: tool("Skip to end", "last", "E", () => this.ask({ action: "skip" })),
      last: tool("Last trick", "eye", "L", () => showLastTrick(this.match, this.known.scores.last_trick)),
      scores: tool("Scores", "scores", "S", () => showScores({ ...this.match, rounds: this.known.rounds })),
    };
    put(this.board.tools, Object.values(this.tools));
    listenForKeys(signal, { ArrowLeft: () => this.onArrow(-1), ArrowRight: () => this.onArrow(1) });
    document.addEventListener("close", () => this.wake(), { signal, capture: true });
    addEventListener("focus", () => this.lookAgain(), { signal });
    signal.addEventListener("abort", () => this.wake());
  }

  get known() {
    return knownAt(this.match, this.moment);
  }

  get isOut() {
    return this.known.scores.game_points[this.match.you] >= this.match.rules.out_at;
  }

  /** Only a player with no cards can pause. */
  get paused() {
    return settings.paused.includes(this.match.id) && !this.known.scores.seated.includes(this.match.you);
  }

  async run() {
    if (!settings.knowsRules && this.yours) showRules();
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

  /** Time stands still during a pause, and while a dialog is open. */
  async wait(length) {
    let due = false;
    const ring = () => {
      due = true;
      this.wake();
    };
    if (length !== undefined) pause(length).then(ring);
    while (!this.asked && !(due && !this.paused && !dialogIsOpen()) && !this.signal.aborted) {
      await new Promise((resolve) => (this.wake = resolve));
    }
    const move = this.asked ?? (this.signal.aborted ? null : GO_ON);
    this.asked = null;
    return move;
  }

  ask(move) {
    if (move !== REFRESH) setListed("paused", this.match.id, false);
    this.asked = move;
    this.wake();
  }

  async undo() {
    const text = "You are out. Undo goes back to your last choice of card, and discards all that was played since.";
    if (!this.isOut || (await confirmed("Undo your last choice?", text, "Undo"))) this.ask({ action: "undo" });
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

  /** Another window may have moved or deleted the match, or an opponent may have changed. */
  async lookAgain() {
    const { match, moment } = this;
    if (!moment?.choosing && !moment?.sheet) return;
    const differs = await api.table(match.id).then(
      ({ version, warnings }) => version !== match.version || warnings.length > match.warnings.length,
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
    offerFocus(this.sheetButton);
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
    enable(tools.skip, goesOn && (!this.yours || this.isOut));
    enable(tools.last, scores.last_trick);
    this.board.say(paused && !moment.sheet ? "Paused." : moment.text, Boolean(moment.choosing));
  }

  setPaused(paused) {
    setListed("paused", this.match.id, paused);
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

  onArrow(step) {
    if (this.sheetButton) this.sheetButton.focus();
    else this.yours?.moveSelection(step);
  }

  async hint() {
    const { match, moment, board } = this;
    try {
      const hint = await api.hint(match);
      if (moment !== this.moment) return;
      const [best, ...equals] = hint.cards.filter(({ good }) => good).map(({ card }) => card);
      this.yours.mark(best, "best");
      for (const card of equals) this.yours.mark(card, "good");
      board.say(`Hint: the ${cardName(best)}${equals.length ? ", or any card marked good" : ""}.`, true);
      const caveat = !settings.warned.includes(match.id) && caveatNote(hint.caveat);
      if (caveat) setListed("warned", match.id, true);
      board.advise(explanation(match, hint.explanation), caveat);
    } catch (error) {
      if (moment !== this.moment || this.signal.aborted) return;
      if (error.status !== GONE) toast(error.message);
      if (error.status === GONE || error.status === STALE) this.ask(REFRESH);
    }
  }
}
