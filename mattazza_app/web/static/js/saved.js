// The start screen's lists of saved matches.

import { api } from "./api.js";
import { confirmed } from "./dialogs.js";
import { button, el, put, sentence, toast } from "./dom.js";
import { offerFocus } from "./input.js";
import { gamePoints } from "./seat.js";

/** A panel for each kind of match, hidden while it has none. After a delete they show what the server then has. */
export function savedMatches(lobby) {
  const lists = {
    unfinished: new List("unfinished", "Go on with a match", 2),
    damaged: new List("damaged", "Saves that cannot be opened", 1),
    finished: new List("saved", "Finished matches", 4),
  };
  const draw = ({ matches, damaged }) => {
    const items = (over) => matches.filter(({ winners }) => Boolean(winners) === over).map(matchItem);
    lists.unfinished.draw(items(false), remove);
    lists.damaged.draw(damaged.map(damagedItem), remove);
    lists.finished.draw(items(true), remove);
  };
  const remove = async (id, list) => {
    if (!(await confirmed("Delete this match?", "Its record will be gone for good.", "Delete"))) return;
    const complain = (error) => toast(error.message);
    await api.remove(id).catch(complain);
    await api.lobby().then(draw, complain);
    offerFocus(() => (list.element.hidden ? document.querySelector(".rung :checked") : list.heading));
  };
  draw(lobby);
  return { unfinished: lists.unfinished.element, damaged: lists.damaged.element, finished: lists.finished.element };
}

class List {
  constructor(kind, title, shownAtFirst) {
    Object.assign(this, { shownAtFirst, heading: el("h2", { tabindex: -1 }, title) });
    [this.first, this.more] = [el("ul"), el("details")];
    this.element = el(`section.panel.stack.matches.${kind}`, this.heading, this.first, this.more);
  }

  draw(items, remove) {
    const rows = items.map(({ id, about, link }) => {
      const cross = button("Delete", { symbol: "close", kind: "quiet.bare", onclick: () => remove(id, this) });
      return el("li.across", el("span.about", about), link, cross);
    });
    const older = rows.splice(this.shownAtFirst);
    put(this.first, rows);
    put(this.more, el("summary", `${older.length} more`), el("ul", older)).hidden = !older.length;
    this.element.hidden = !items.length;
  }
}

function matchItem({ id, played_at, you, names, round, game_points, out_at, winners, rules_text, warnings, obstacle }) {
  const bots = [...new Set(names.filter((_, seat) => seat !== you))].join(", ");
  const ending = you === null ? "Finished" : winners?.includes(you) ? "Won" : "Lost";
  const when = new Date(played_at).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
  const about = [
    el("b", `${you === null ? "Watching" : "Against"} ${bots}`),
    el("small", `${winners ? ending : `Round ${round}`} · ${when} `, you !== null && gamePoints(game_points[you], out_at)),
    el("small", rules_text),
    !winners && (obstacle ? [obstacle] : warnings).map((text) => el("small.warning", sentence(text))),
  ];
  const link = winners
    ? button("Review", { href: `#/review/${id}` })
    : !obstacle && button("Resume", { href: `#/table/${id}`, kind: "primary" });
  return { id, about, link };
}

const damagedItem = ({ id, reason }) => ({ id, about: el("small.warning", sentence(reason)) });
