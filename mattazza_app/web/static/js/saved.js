// The start screen's saved matches, and the player's record over them.

import { api } from "./api.js";
import { confirmed } from "./dialogs.js";
import { button, el, put, select, sentence, table, toast } from "./dom.js";
import { offerFocus } from "./input.js";
import { gamePoints } from "./seat.js";

const FIRST = { unfinished: 2, damaged: 1, finished: 4 };
const TITLES = {
  unfinished: "Go on with a match",
  damaged: "Saves that cannot be opened",
  finished: "Finished matches",
};

/** The lobby with as much of its lists as the reader had opened. */
export function fetchLobby(place) {
  place.shown ??= { ...FIRST };
  return api.lobby(place.shown.finished, place.opponent);
}

/** A panel for the record and for each kind of match, hidden while it is empty. */
export function savedMatches(first, place) {
  const panels = { record: el("section.panel.stack.record") };
  for (const kind in TITLES) panels[kind] = el(`section.panel.stack.matches.${kind}`);
  const complain = (error) => toast(error.message);
  const reload = () => fetchLobby(place).then(draw, complain);

  const remove = async (kind, { id, name }) => {
    if (!(await confirmed("Delete this match?", `${name} Its record will be gone for good.`, "Delete"))) return;
    await api.remove(id).catch(complain);
    await reload();
    offerFocus(panels[kind].hidden ? document.querySelector(".rung :checked") : panels[kind].querySelector("h2"));
  };
  const showMore = async (kind) => {
    const before = place.shown[kind];
    place.shown[kind] = Math.max(30, 3 * before);
    await reload();
    offerFocus(panels[kind].querySelectorAll("li")[before]?.querySelector(".button"));
  };
  const showOnly = async (opponent) => {
    place.opponent = opponent;
    await reload();
    offerFocus(panels.finished.querySelector("select"));
  };

  const drawList = (kind, items, total = items.length, filter = null) => {
    const rows = items.slice(0, place.shown[kind]).map((item) => {
      const cross = button("Delete", { symbol: "close", kind: "quiet.bare", onclick: () => remove(kind, item) });
      return el("li.across", el("span.about", item.about), item.link, cross);
    });
    const left = total - rows.length;
    const more = left > 0 && button(`Show more (${left} older)`, { kind: "quiet.more", onclick: () => showMore(kind) });
    put(panels[kind], el("h2", { tabindex: -1 }, TITLES[kind]), filter, el("ul", rows), more);
    panels[kind].hidden = !total && !filter;
  };
  const draw = ({ matches, damaged, finished, record }) => {
    const hasEnded = ({ winners, outcome }) => Boolean(winners || outcome);
    const names = [...new Set([...record.map(({ opponent }) => opponent), place.opponent].filter(Boolean))];
    const filter =
      (names.length > 1 || Boolean(place.opponent)) &&
      select("Against", [undefined, ...names], ["Anybody", ...names], place.opponent, showOnly);
    drawList("unfinished", matches.filter((match) => !hasEnded(match)).map(matchItem));
    drawList("damaged", damaged.map(damagedItem));
    drawList("finished", matches.filter(hasEnded).map(matchItem), finished, filter);
    const rows = record.map(({ opponent, won, lost }) =>
      el("tr", el("th", { scope: "row" }, opponent), el("td", won), el("td", lost)),
    );
    const note = el("p.note", "Each match has two winners, so winning half is average. Practice does not count.");
    put(panels.record, el("h2", "Your record"), table(["Against", "Won", "Lost"], rows), note).hidden = !rows.length;
  };
  draw(first);
  return panels;
}

function dateText(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

function matchItem(match) {
  const { id, you, opponent, round, winners, outcome, obstacle } = match;
  const title = `${you === null ? "Watching" : match.is_practice ? "Practice against" : "Against"} ${opponent}`;
  const state = { won: "Won", lost: "Lost" }[outcome] ?? (winners ? "Finished" : `Round ${round}`);
  const when = dateText(match.played_at);
  const canGoOn = !winners && !obstacle;
  const about = [
    el("b", title),
    el("small", `${state} · ${when} `, you !== null && gamePoints(match.game_points[you], match.out_at)),
    el("small", match.rules_text, outcome && canGoOn && [" · ", el("a", { href: `#/table/${id}` }, "See the rest")]),
    !winners && !outcome && (obstacle ? [obstacle] : match.warnings).map((text) => el("small.warning", sentence(text))),
  ];
  const link =
    winners || outcome
      ? button("Review", { href: `#/review/${id}` })
      : canGoOn && button("Resume", { href: `#/table/${id}`, kind: "primary" });
  return { id, name: `${title}: ${state.toLowerCase()}, ${when}.`, about, link };
}

const damagedItem = ({ id, reason }) => ({ id, name: `${id}.txt.`, about: el("small.warning", sentence(reason)) });
