// Keys, clicks and the focus. A held key presses one control, and not also what takes its place.

let pointerBefore, pointer;

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

function onKeyDown(event) {
  if (event.repeat && [" ", "Enter"].includes(event.key) && event.target.matches("button, a, input")) swallow(event);
}

function onClick(event) {
  if (event.target.closest(".button[aria-disabled=true]")) swallow(event);
}

addEventListener("keydown", onKeyDown, { capture: true });
addEventListener("click", onClick, { capture: true });
addEventListener("pointermove", (event) => ([pointerBefore, pointer] = [pointer, event]), { capture: true });

/** Whether the mouse has just moved onto an element. It has not if the element came to lie under the mouse. */
export function mouseMovedOnto(element) {
  const before = pointerBefore && document.elementFromPoint(pointerBefore.clientX, pointerBefore.clientY);
  return pointer.pointerType === "mouse" && !element.contains(before);
}

/** Focus an element, unless the focus is on something of use. */
export function offerFocus(element) {
  if (document.activeElement.matches("body, [hidden], dialog:not([open]) *")) element?.focus({ preventScroll: true });
}

export const dialogIsOpen = () => Boolean(document.querySelector("dialog[open]"));

/** Until `signal` aborts, a key presses the button that has it as a shortcut, or else runs its entry in `others`. */
export function listenForKeys(signal, others = {}) {
  const onKey = (event) => {
    const taken = event.target.matches("select, input") && (event.key.length > 1 || event.target.matches("select"));
    if (taken || event.ctrlKey || event.metaKey || event.altKey || dialogIsOpen()) return;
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
