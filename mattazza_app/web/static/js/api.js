// The server's routes. A refusal throws an Error with the server's reason, its `status` and its whole `answer`.

const PATIENCE = 700;

const overdue = new Set();

function drawWaiting() {
  document.getElementById("waiting").textContent = overdue.size ? "Waiting for the server…" : "";
}

/** A slow answer shows a sign, unless it is `quiet` because the caller shows its own. */
async function call(method, path, body, { quiet = false, signal } = {}) {
  const timer = !quiet && setTimeout(() => drawWaiting(overdue.add(timer)), PATIENCE);
  try {
    return await exchange(method, path, body, signal);
  } finally {
    clearTimeout(timer);
    if (overdue.delete(timer)) drawWaiting();
  }
}

async function exchange(method, path, body, signal) {
  const json = body && !(body instanceof Blob);
  const options = json ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(`/api/${path}`, { method, signal, ...options }).catch(() => {
    throw new Error("the server does not answer. Your match is saved: run mattazza serve again to go on");
  });
  const answer = await response.json().catch(() => ({ error: "the server failed: its terminal says why" }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status, answer });
  return answer;
}

export const api = {
  lobby: (finished = 0, opponent) =>
    call("GET", `lobby?${new URLSearchParams({ finished, ...(opponent && { opponent }) })}`),
  start: (players, rules) => call("POST", "tables", { players, rules }),
  tryAgain: (id, seat, round, plays) => call("POST", `records/${id}/tables`, { seat, round, plays }),
  table: (id) => call("GET", `tables/${id}`),
  remove: (id) => call("DELETE", `tables/${id}`),
  move: ({ id, version }, action, card) => call("POST", `tables/${id}/moves`, { version, action, card }),
  hint: ({ id, version }) => call("GET", `tables/${id}/hint?version=${version}`),
  upload: (file, match) => call("POST", `records?match=${match}`, file),
  record: (id) => call("GET", `records/${id}`),
  round: (id, number) => call("GET", `records/${id}/rounds/${number}`),
  review: (id, seat, signal) => call("GET", `records/${id}/review?seat=${seat}`, undefined, { quiet: true, signal }),
  reviewProgress: (id, seat) => call("GET", `records/${id}/review/progress?seat=${seat}`, undefined, { quiet: true }),
  downloadLink: (id, pack) => `/api/records/${id}/text?pack=${pack}`,
};
