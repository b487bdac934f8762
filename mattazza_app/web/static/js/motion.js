// Pauses and movement. Lengths are in milliseconds at the normal pace.

import { select } from "./dom.js";
import { remember, options } from "./options.js";

const PACES = { slow: 1.7, normal: 1, fast: 0.45, instant: 0 };
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

const paced = (length) => length * (PACES[options.pace] ?? 1);

export function paceControl() {
  const texts = Object.keys(PACES).map((pace) => pace[0].toUpperCase() + pace.slice(1));
  return select("Pace", Object.keys(PACES), texts, options.pace, (pace) => remember({ pace }));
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
