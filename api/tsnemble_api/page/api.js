// The page's one way to the server. The token travels in a header, never in a URL or a cookie.

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

export async function send(path, { json, ...request } = {}) {
  const headers = new Headers(request.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  if (json) {
    headers.set("Content-Type", "application/json");
    request.body = JSON.stringify(json);
  }
  const response = await fetch(`v1/${path}`, { ...request, headers }).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(response.status, problem.detail);
}

export const ask = async (path, request) => (await send(path, request)).json();
