// Record files: opening one, and going from match to match in it.

import { api } from "./api.js";
import { topBar } from "./board.js";
import { usePackOf } from "./cards.js";
import { askWhichMatch } from "./dialogs.js";
import { button, el, enable, put, sentence } from "./dom.js";
import { listenForKeys } from "./input.js";

const address = (screen, file, number) => `#/${screen}/${file.id}-${number}`;

/** A button that opens a file, and the place where its fault stays until another is opened. */
export function fileOpener(label, choose = (file) => (file.matches > 1 ? askWhichMatch(file.matches) : 1)) {
  const fault = el("p.panel.fault", { role: "alert" });
  const onchange = async () => {
    const [chosen] = input.files;
    if (!chosen) return;
    try {
      const file = await upload(chosen);
      put(fault);
      const number = await choose(file);
      if (number) location.hash = address("replay", file, number);
    } catch (error) {
      put(fault, el("b", el("bdi", chosen.name), " did not open. "), sentence(error.message));
    }
    input.value = ""; // so that the same file can be chosen once it is mended
  };
  const input = el("input", { type: "file", hidden: true, onchange });
  return { control: [button(label, { symbol: "upload", onclick: () => input.click() }), input], fault };
}

async function upload(chosen) {
  const limit = (await api.lobby()).upload_bytes;
  if (chosen.size > limit) throw new Error(`a file may have at most ${limit / 1e6} MB here: use mattazza replay`);
  try {
    return (await api.record((await api.upload(chosen, 1)).id)).file;
  } catch (error) {
    if (error.answer?.file?.matches > 1) return error.answer.file; // its other matches may be good
    throw error;
  }
}

/** "Match 3 of 12", which asks for a number, between buttons for the one before and the one after. */
export function matchPicker(screen, file) {
  if (!file || file.matches < 2) return null;
  const go = (number) => number && (location.hash = address(screen, file, number));
  const step = (label, symbol, key, number) => {
    const control = button(label, { symbol, key, kind: "quiet.bare", onclick: () => go(number) });
    enable(control, number >= 1 && number <= file.matches);
    return control;
  };
  const onclick = async () => go(await askWhichMatch(file.matches));
  return el(
    "nav.picker.across",
    { "aria-label": "Matches of the file" },
    step("Previous match", "back", "B", Math.min(file.match - 1, file.matches)),
    button(`Match ${file.match} of ${file.matches}`, { kind: "quiet", onclick }),
    step("Next match", "next", "N", file.match + 1),
  );
}

/** Makes a screen of `show(visit, match, ...numbers)`. A bad match shows its fault, and the way to the others. */
export function recordScreen(name, show) {
  return async (visit, id, ...numbers) => {
    try {
      const match = await api.record(id);
      usePackOf(match);
      return await show(visit, match, ...numbers);
    } catch (error) {
      if (!error.answer?.file) throw error;
      listenForKeys(visit.signal);
      return { element: badMatch(name, error.answer.file, error.message) };
    }
  };
}

function badMatch(screen, file, reason) {
  const { control, fault } = fileOpener("Open the mended file", (mended) => Math.min(file.match, mended.matches));
  const panel = el(
    "section.panel.stack",
    el("h2", `Match ${file.match} cannot be read`),
    el("p", { role: "alert" }, sentence(reason)),
    el("div.actions", control),
  );
  return el("div.page", topBar(matchPicker(screen, file)), el("div.review.stack", panel, fault));
}
