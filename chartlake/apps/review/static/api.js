// The token is kept for this tab only, and leaves the address bar at once.

import { bilingual, t } from "./words.js";

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.trim()),
  forget: () => sessionStorage.removeItem("token"),
};

// Tells apart the leases of reviewers who share a token.
sessionStorage.session ??= crypto.getRandomValues(new Uint32Array(3)).join("-");

export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  token.set(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

// An error's `text` gives its message in the language of the moment.
const failure = (text, more) => Object.assign(new Error(text()), { text }, more);

async function ask(path, options = {}) {
  const headers = {
    Authorization: `Bearer ${encodeURI(token.get())}`,
    "Content-Type": "application/json",
    "Review-Session": sessionStorage.session,
  };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw failure(() => t("The server does not answer. Check that `chartlake review` is running."));
  });
  if (response.ok) return response;
  const { status } = response;
  const fault = await response.json().catch(() => ({}));
  const text = () => (fault.detail ? bilingual(fault.detail, fault.chinese) : t("The server answered {status}.", { status }));
  throw failure(text, { status, canConfirm: fault.can_confirm });
}

export const post = async (path, body) => (await ask(path, { method: "POST", body: JSON.stringify(body) })).json();

// Gives up the lease. If that fails, the lease expires.
export const leave = () => token.get() && ask("leave", { method: "POST", keepalive: true }).catch(() => {});

let last = { key: null, image: null };

export async function pageImage({ document_id: id, content_sha256: content, engine }, pageNumber) {
  const key = [content, engine, pageNumber].join();
  if (key === last.key) return last.image;
  const image = await createImageBitmap(await (await ask(`pages/${id}/${content}/${pageNumber}`)).blob());
  last = { key, image };
  return image;
}
