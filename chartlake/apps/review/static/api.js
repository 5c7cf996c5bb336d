// The token is kept for this tab only, and leaves the address bar at once.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value.trim()),
  forget: () => sessionStorage.removeItem("token"),
};

export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  token.set(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

async function ask(path, options = {}) {
  const headers = { Authorization: `Bearer ${encodeURI(token.get())}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Check that `chartlake review` is running.");
  });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(fault.detail), { status: response.status, canConfirm: fault.can_confirm });
}

export const post = async (path, body) => (await ask(path, { method: "POST", body: JSON.stringify(body) })).json();

export async function pageImage(item) {
  const response = await ask(`pages/${item.document_id}/${item.document.content_sha256}/${item.page_number}`);
  return createImageBitmap(await response.blob());
}
