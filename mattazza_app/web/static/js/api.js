// The server's routes. A refusal throws an Error with the server's reason, and its `status`.

async function call(method, path, body) {
  const json = body && !(body instanceof Blob);
  const options = json ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(`/api/${path}`, { method, ...options }).catch(() => {
    throw new Error("the server does not answer. Your match is saved: run mattazza serve again to go on");
  });
  const answer = await response.json().catch(() => ({ error: "the server failed: its terminal says why" }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const api = {
  lobby: () => call("GET", "lobby"),
  start: (players, rules) => call("POST", "tables", { players, rules }),
  table: (id) => call("GET", `tables/${id}`),
  remove: (id) => call("DELETE", `tables/${id}`),
  move: ({ id, version }, action, card) => call("POST", `tables/${id}/moves`, { version, action, card }),
  hint: ({ id, version }) => call("GET", `tables/${id}/hint?version=${version}`),
  upload: (file, match) => call("POST", `records?match=${match}`, file),
  record: (id) => call("GET", `records/${id}`),
  round: (id, number) => call("GET", `records/${id}/rounds/${number}`),
  review: (id, seat) => call("GET", `records/${id}/review?seat=${seat}`),
  downloadLink: (id) => `/api/records/${id}/text`,
};
