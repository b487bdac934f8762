// What this browser remembers, and the pace that it has chosen. Lengths are in milliseconds at the normal pace.

import { capitalised, select } from "./dom.js";

const KEY = "mattazza";
const PACES = { slow: 1.7, normal: 1, fast: 0.45, instant: 0 };
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return null;
  }
}

/** `paused` and `warned` are the ids of the latest matches that are paused, or have shown the coach's warning. */
export const settings = { pace: "normal", knowsRules: false, paused: [], warned: [], ...stored() };

export function remember(changes) {
  Object.assign(settings, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify({ ...stored(), ...changes }));
  } catch {
    // Storage is switched off, so settings last until the page closes.
  }
}

/** Add a match to the list `paused` or `warned`, or take it off. */
export function setListed(list, id, isListed) {
  const others = settings[list].filter((other) => other !== id);
  remember({ [list]: isListed ? [id, ...others].slice(0, 20) : others });
}

const paced = (length) => length * (PACES[settings.pace] ?? 1);

export function paceControl() {
  const paces = Object.keys(PACES);
  return select("Pace", paces, paces.map(capitalised), settings.pace, (pace) => remember({ pace }));
}

export const pause = (length) => new Promise((resolve) => setTimeout(resolve, paced(length)));

export function animate(element, keyframes, length, { delay = 0, fill = "backwards" } = {}) {
  if (stillness.matches || !paced(length)) return;
  element.animate(keyframes, {
    duration: paced(length),
    delay: paced(delay),
    fill,
    easing: "cubic-bezier(.2,.7,.3,1)",
  });
}

/** The keyframe that puts an element's centre on that of a rectangle. */
export function over(element, rectangle) {
  const own = element.getBoundingClientRect();
  const across = rectangle.x + rectangle.width / 2 - (own.x + own.width / 2);
  const down = rectangle.y + rectangle.height / 2 - (own.y + own.height / 2);
  return { translate: `${across}px ${down}px` };
}
