// The page's one way to the server. The token travels in a header, never in a URL or a cookie.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** The answer, as a Blob. Unlike fetch, XMLHttpRequest tells how much of a body it has sent. */
export function send(path, { method = "GET", json, body, onSent = null } = {}) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
    const refuse = (detail) => reject(Object.assign(new Error(detail), { status: request.status }));
    request.open(method, `v1/${path}`);
    if (token.get()) request.setRequestHeader("Authorization", `Bearer ${token.get()}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = onSent && (({ loaded, total }) => onSent(loaded / total));
    request.onerror = () => refuse("The server does not answer.");
    request.onload = async () => {
      if (request.status < 300) return resolve(request.response);
      const problem = await parse(request.response).catch(() => ({}));
      refuse(problem.detail ?? `The server answered ${request.status}.`);
    };
    request.send(json ? JSON.stringify(json) : body);
  });
}

const parse = async (blob) => JSON.parse(await blob.text());
export const ask = async (path, request) => parse(await send(path, request));

export const service = await ask("service");
