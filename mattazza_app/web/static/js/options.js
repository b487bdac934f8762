// What this browser remembers. Storage may be switched off, and then it lasts until the page closes.

const KEY = "mattazza";

function stored() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return null;
  }
}

export const options = { pace: "normal", knowsRules: false, choices: null, wentOn: null, ...stored() };

export function remember(changes) {
  Object.assign(options, changes);
  try {
    localStorage.setItem(KEY, JSON.stringify(options));
  } catch {
    // See above.
  }
}
