// Shows the screen that the address names: #/, #/table/ID, #/review/ID[/SEAT] or
// #/replay/ID[/ROUND/CARDS[/SEAT[/1]]], where the 1 asks for the review's verdict on that decision.
// A screen is `async (signal, id, ...numbers) => {element, shown?}`, and `signal` aborts when it is left.

import { button, el, put, sentence } from "./dom.js";
import "./input.js";
import { playScreen } from "./play.js";
import { replayScreen } from "./replay.js";
import { reviewScreen } from "./review.js";
import { startScreen } from "./start.js";

const SCREENS = { table: playScreen, replay: replayScreen, review: reviewScreen };
const ADDRESS = /^#\/(table|replay|review)\/([\w-]+)((?:\/\d+)*)$/;

let current;

function trouble(error) {
  const actions = [button("Start screen", { href: "#/", kind: "primary" }), button("Try again", { onclick: route })];
  const parts = [el("h2", "That did not work"), el("p", { role: "alert" }, sentence(error.message))];
  return { element: el("div.page.trouble.centred", el("section.panel.stack", parts, el("div.actions", actions))) };
}

async function route() {
  current?.abort();
  const { signal } = (current = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const [, name, id, numbers = ""] = ADDRESS.exec(location.hash) ?? [];
  const open = SCREENS[name] ?? startScreen;
  const screen = await open(signal, id, ...numbers.split("/").slice(1).map(Number)).catch(trouble);
  if (signal.aborted) return;
  put(document.getElementById("screen"), screen.element);
  scrollTo(0, 0);
  screen.shown?.();
}

addEventListener("hashchange", route);
route();
