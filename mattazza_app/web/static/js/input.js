// Keys, clicks and the focus. One press does one thing: what takes the place of a control never gets the rest of a
// double click, a second Enter or a held key.

const CALM = 400;
const OF_NO_USE = "body, [hidden], dialog:not([open]) *, .slot:not(.legal)";

let byKeyboard = false;
let lastPress = -Infinity;
let firstClicked, focusTimer;

export const usesKeyboard = () => byKeyboard;

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

function onKeyDown(event) {
  byKeyboard = true;
  if (event.key !== "Enter" && event.key !== " ") return;
  lastPress = performance.now();
  if (event.repeat && event.target.matches("button, a, input")) swallow(event);
}

function onClick(event) {
  const control = event.target.closest("button, a");
  if (event.detail < 2) firstClicked = control;
  if (control && (control !== firstClicked || control.matches(".button[aria-disabled=true]"))) swallow(event);
}

addEventListener("keydown", onKeyDown, { capture: true });
addEventListener("click", onClick, { capture: true });
addEventListener("pointerdown", () => (byKeyboard = false), { capture: true });

/** Focus what `find` gives, once Enter has been let go for a moment, unless the focus is on something of use. */
export function offerFocus(find) {
  clearTimeout(focusTimer);
  const wait = lastPress + CALM - performance.now();
  if (wait > 0) focusTimer = setTimeout(offerFocus, wait, find);
  else if (document.activeElement.matches(OF_NO_USE)) find()?.focus({ preventScroll: true });
}

/** Until `signal` aborts, a key presses the button that has it as a shortcut, or else runs its entry in `others`. */
export function listenForKeys(signal, others = {}) {
  const onKey = (event) => {
    const taken = event.target.matches("select, input") && (event.key.length > 1 || event.target.matches("select"));
    if (taken || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const buttons = [...document.querySelectorAll("[aria-keyshortcuts]:not([hidden])")];
    const target = buttons.find((each) => each.ariaKeyShortcuts.toLowerCase() === event.key.toLowerCase());
    if (!target && !others[event.key]) return;
    event.preventDefault();
    if (event.repeat && !event.key.startsWith("Arrow")) return;
    if (target) target.click();
    else others[event.key]();
  };
  document.addEventListener("keydown", onKey, { signal });
}
