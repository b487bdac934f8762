// Shows the screen that the address names: #/, #/table/ID, #/review/ID[/SEAT] or
// #/replay/ID[/ROUND/CARDS[/SEAT[/1]]], where the 1 asks for the review's verdict on that decision.
//
// A screen is `async (visit, id, ...numbers) => {element, shown?}`. `visit.signal` aborts when the screen is left.
// `visit.place` outlives it: the screen keeps there what it needs to look the same when the reader comes back.

import { button, el, put, sentence } from "./dom.js";
import { playScreen } from "./play.js";
import { replayScreen } from "./replay.js";
import { reviewScreen } from "./review.js";
import { startScreen } from "./start.js";

const SCREENS = { table: playScreen, replay: replayScreen, review: reviewScreen };
const ADDRESS = /^#\/(table|replay|review)\/([\w-]+)((?:\/\d+)*)$/;

const main = document.getElementById("screen");
const places = new Map();
let current, shownPlace;

function trouble(error) {
  const actions = [button("Start screen", { href: "#/", kind: "primary" }), button("Try again", { onclick: route })];
  const parts = [el("h2", "That did not work"), el("p", { role: "alert" }, sentence(error.message))];
  return { element: el("div.page.trouble.centred", el("section.panel.stack", parts, el("div.actions", actions))) };
}

async function route() {
  current?.abort();
  const { signal } = (current = new AbortController());
  if (shownPlace) shownPlace.scroll = scrollY;
  shownPlace = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const [address = "", name, id, numbers = ""] = ADDRESS.exec(location.hash) ?? [];
  if (name === "table") places.delete(""); // after playing, the start screen opens at its top
  const place = places.set(address, places.get(address) ?? {}).get(address);
  const open = SCREENS[name] ?? startScreen;
  const screen = await open({ signal, place }, id, ...numbers.split("/").slice(1).map(Number)).catch(trouble);
  if (signal.aborted) return;
  put(main, screen.element).inert = false;
  scrollTo(0, 0);
  await screen.shown?.();
  if (signal.aborted) return;
  scrollTo(0, place.scroll ?? 0);
  shownPlace = place;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
