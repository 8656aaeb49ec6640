// The page's one way to the server. Every URL is relative, so a proxy may add any path prefix.

const KEY = `tsnemble ${location.pathname}`;
const MOST_TRIES = 20;

/** What the server gives in exchange for the token, which itself is never kept. */
export const session = {
  get: () => localStorage.getItem(KEY),
  set: (key) => localStorage.setItem(KEY, key),
  forget: () => localStorage.removeItem(KEY),
};

/** For `once`. crypto.randomUUID would need HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * The answer, as a File. Requests with the same `once` act only once, so such a request is sent
 * again when a proxy tires of waiting for its answer.
 */
export async function send(path, request = {}) {
  for (let tries = 1; ; tries++) {
    try {
      return await exchange(path, request);
    } catch (error) {
      if (!request.once || error.status !== 504 || tries === MOST_TRIES) throw error;
    }
  }
}

export const ask = async (path, request) => parse(await send(path, request));

// Unlike fetch, XMLHttpRequest tells how much of a body it has sent.
function exchange(path, { method = "GET", json, body, once, onSent, bearer = session.get() }) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
    const refuse = (detail) => reject(Object.assign(new Error(detail), { status: request.status }));
    request.open(method, `v1/${path}`);
    if (bearer) request.setRequestHeader("Authorization", `Bearer ${asBytes(bearer)}`);
    if (once) request.setRequestHeader("Idempotency-Key", once);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = ({ loaded, total }) => onSent?.(loaded / total, () => request.abort());
    request.onerror = request.onabort = () => refuse("The server does not answer.");
    request.onload = async () => {
      if (request.status < 300) return resolve(fileIn(request));
      const problem = await parse(request.response).catch(() => ({}));
      refuse(problem.detail ?? `The server answered ${request.status} ${request.statusText}.`);
    };
    request.send(json ? JSON.stringify(json) : body);
  });
}

function fileIn(request) {
  const name = request.getResponseHeader("Content-Disposition")?.match(/filename(?:="|\*=utf-8'')([^"]+)/);
  return new File([request.response], decodeURIComponent(name?.[1] ?? ""), { type: request.response.type });
}

const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
const parse = async (blob) => JSON.parse(await blob.text());

export const service = await ask("service");
