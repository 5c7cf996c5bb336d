// What the reviewer sees, and moves between. Nothing here drops what was typed.

import { pageImage, post, token } from "./api.js";
import { $, keyOf, showText, stateOf } from "./dom.js";
import * as editor from "./editor.js";
import * as lists from "./lists.js";
import * as sheet from "./sheet.js";
import { t } from "./words.js";

const PAGE_SIZE = 50;
const queueQuery = { pile: "doubtful", table: "", doc_type: "", text: "", offset: 0, limit: PAGE_SIZE };
const documentQuery = { state: "", doc_type: "", text: "", offset: 0, limit: PAGE_SIZE };
// The values that the reviewer has passed over. They are offered again last.
const skipped = new Set();

export const state = {
  query: queueQuery,
  listing: null,
  // The whole document, while one is open. Its rows include its doubtful pages.
  whole: null,
  // A value, a mention, a page or a new row; or, without a table, only a page to look at.
  item: null,
  // A key counts only once the item and its scan are on the screen, so none can fall on a value not yet seen.
  isReady: false,
  // While the item is being saved or replaced, nothing can be typed into it.
  isLocked: false,
  // Sends the refused request again, confirmed.
  retry: null,
  // These three give their text in the language of the moment.
  problem: null,
  notice: null,
  noScan: null,
  turn: 0,
};

export const addressOf = ({ document_id, table, row_id }) => ({ document_id, table, row_id });
export const isQueue = () => !state.whole && state.query === queueQuery;

export function update(changes = {}) {
  editor.showActions(Object.assign(state, changes));
}

export function say(notice, isBad = false) {
  state.notice = notice;
  $("notice").textContent = notice?.() ?? "";
  $("notice").classList.toggle("bad", isBad);
}

export function showSignedIn(reviewer) {
  $("sign-in").hidden = Boolean(reviewer);
  for (const id of ["desk", "piles", "who"]) $(id).hidden = !reviewer;
  if (reviewer) $("reviewer").textContent = reviewer;
  else $("token").focus();
}

export function fail(error) {
  if (!error.text) throw error;
  if (error.status === 401) {
    token.forget();
    showSignedIn(null);
  }
  say(error.text, true);
}

// Returns a test of whether this is still the latest thing that the reviewer asked for.
export function begin() {
  update({ isReady: false, isLocked: true, retry: null, problem: null });
  const turn = ++state.turn;
  return () => turn === state.turn;
}

// Whether the item may be left. If not, says why.
export function canLeave() {
  if (!editor.isEdited()) return true;
  if (state.isLocked) return false;
  update({ retry: null, problem: () => t("What you typed is not saved. Save it with Enter, or drop it with Esc.") });
  return false;
}

async function fetchLatest(path, body) {
  const isLatest = begin();
  try {
    const answer = await post(path, body);
    return isLatest() ? answer : null;
  } catch (error) {
    if (isLatest()) update({ isLocked: false, isReady: editor.isEdited() });
    if (isLatest()) fail(error);
    return null;
  }
}

export function drawList() {
  const guarded = (action) => (row) => canLeave() && action(row);
  lists.showPiles(state.query.pile ?? "documents", (state.whole ?? state.listing).piles);
  if (state.whole) lists.showRows(state.whole, state.item?.page_number ?? 1, guarded(select));
  else if (isQueue()) lists.showQueue(queueQuery, state.listing, guarded(select));
  else lists.showDocuments(documentQuery, state.listing, guarded(openDocument));
  lists.markCurrent(state.item);
}

export function drawItem(typed) {
  const { item, whole, listing } = state;
  $("item").hidden = !item;
  const amongDocuments = listing?.total ? t("Select a document.") : t("No document was found.");
  const empty = isQueue() ? t("Nothing is waiting here. Doubtful pages are under Documents.") : amongDocuments;
  const elsewhere = listing?.with_others ? ` ${t("{count} with colleagues", { count: listing.with_others })}` : "";
  showText("empty", !item && empty + elsewhere);
  editor.showEditor(item ?? {}, typed);
  if (item) editor.showDocumentFacts(item, Boolean(whole));
  if (state.noScan) sheet.showNoScan(state.noScan(), item?.context);
  update();
}

export async function show(item, typed) {
  const isLatest = begin();
  const isSamePage = state.whole && state.item?.document === item?.document && state.item?.page_number === item?.page_number;
  Object.assign(state, { item, isLocked: false, noScan: null });
  if (!isSamePage) sheet.clearScan();
  drawItem(typed);
  drawList();
  if (!item) return;
  try {
    const image = await pageImage(item.document, item.page_number);
    if (!isLatest()) return;
    sheet.showScan(image, item, state.whole?.rows.filter((row) => row.page_number === item.page_number));
    if (item.bbox && !item.isNew) sheet.centre(item.bbox);
  } catch (error) {
    if (!isLatest()) return;
    state.noScan = error.text ?? (() => error.message);
    sheet.showNoScan(state.noScan(), item.context);
  }
  update({ isReady: true });
}

const inWhole = (item) => ({ held_by: state.whole.held_by, ...item, document: state.whole.document });
export const showPage = (number) => show(inWhole({ page_number: number }));

export async function select(row, typed) {
  const isUndecidable = row.table === "pages" || (row.assertion && row.assertion !== "unexplained");
  if (isUndecidable) return show(inWhole(row));
  const item = await fetchLatest("item", addressOf(row));
  if (item) await show(state.whole ? inWhole(item) : item, typed);
}

export function draft(table, place, typed) {
  const values = Object.fromEntries(editor.NEW_VALUES[table].map((name) => [name, ""]));
  return show(inWhole({ ...place, isNew: true, table, values, fieldNames: state.whole.field_names }), typed);
}

async function fetchList() {
  const listing = await fetchLatest(state.query === queueQuery ? "queue" : "documents", state.query);
  if (!listing) return false;
  Object.assign(state, { listing, whole: null });
  sessionStorage.removeItem("document");
  state.query.offset = listing.offset;
  showSignedIn(listing.reviewer);
  return true;
}

const firstNotSkipped = (rows) => rows.find((row) => !skipped.has(keyOf(row))) ?? rows[0];

// `choose` picks the value to show from the queue's items.
export async function loadList(choose = firstNotSkipped) {
  if (!(await fetchList())) return;
  const row = isQueue() && choose(state.listing.items);
  if (!row) return show(null);
  const item = await fetchLatest("item", addressOf(row));
  // A colleague was a moment faster. The next listing leaves it out.
  if ((item?.held_by || item?.decision) && queueQuery.pile !== "decided") return loadList(choose);
  if (item) await show(item);
  else drawList();
}

async function fetchDocument(id) {
  const whole = await fetchLatest("document", { document_id: id });
  if (!whole) return false;
  const pages = whole.pages.filter((page) => page.is_doubtful || page.reviewer);
  const asRows = pages.map((page) => ({ ...page, document_id: id, table: "pages", row_id: page.page_number }));
  // A page is checked after its rows.
  whole.rows = [...whole.rows, ...asRows].sort((one, other) => one.page_number - other.page_number);
  state.whole = whole;
  sessionStorage.document = id;
  showSignedIn(whole.reviewer);
  return true;
}

// Shows `wanted` if it is one of the document's rows, or else the first row that is open.
export async function openDocument(wanted) {
  if (!(await fetchDocument(wanted.document_id))) return;
  const { rows } = state.whole;
  const row = rows.find((each) => keyOf(each) === keyOf(wanted)) ?? rows.find((each) => stateOf(each) === "open");
  await (row ? select(row) : showPage(wanted.page_number ?? 1));
}

// After a decision on `decided`: the next thing that waits. With nothing to move on to, it stays.
export async function moveOn(decided) {
  const sameRow = (rows) => rows.find((row) => keyOf(row) === keyOf(decided));
  if (isQueue()) return loadList((rows) => sameRow(rows) ?? firstNotSkipped(rows));
  const index = state.whole.rows.findIndex((row) => keyOf(row) === keyOf(decided));
  const wasOpen = index >= 0 && stateOf(state.whole.rows[index]) === "open";
  if (!(await fetchDocument(state.whole.document.document_id))) return;
  const { rows } = state.whole;
  const next = wasOpen && [...rows.slice(index), ...rows].find((row) => stateOf(row) === "open");
  const row = next || sameRow(rows);
  await (row ? select(row) : showPage(decided.page_number));
}

// Shows the row as it is now, in a fresh list, and puts back what was typed.
export async function revisit(row, typed) {
  if (!(await (state.whole ? fetchDocument(row.document_id ?? state.whole.document.document_id) : fetchList()))) return;
  if (row.isNew) return draft(row.table, { ...row, mention: null }, typed);
  const current = state.whole ? state.whole.rows.find((each) => keyOf(each) === keyOf(row)) : row;
  await (current ? select(current, typed) : showPage(row.page_number ?? 1));
}

export function step(by) {
  const rows = state.whole?.rows ?? state.listing.items;
  const index = rows.findIndex((row) => state.item && keyOf(row) === keyOf(state.item));
  const onPage = rows.findIndex((row) => row.page_number >= state.item?.page_number);
  const next = rows[index >= 0 ? index + by : Math.max(state.whole ? onPage : 0, 0)];
  if (isQueue() && state.item && by > 0) skipped.add(keyOf(state.item));
  if (next) return state.whole || isQueue() ? select(next) : openDocument(next);
  if (!state.whole) turnPage(by, by < 0 ? (items) => items.at(-1) : firstOfAnother);
}

// The reviewer's own document heads every page of a queue.
const firstOfAnother = (rows) => rows.find((row) => row.document_id !== state.item?.document_id) ?? rows[0];

export function turnPage(by, choose = firstOfAnother) {
  if ($(by < 0 ? "earlier" : "later").disabled) return;
  if (state.whole) return showPage(state.item.page_number + by);
  state.query.offset = Math.max(state.listing.offset + by * PAGE_SIZE, 0);
  loadList(choose);
}

export function filter(change) {
  Object.assign(state.query, change, { offset: 0 });
  loadList();
}

export function choosePile(pile) {
  state.query = pile === "documents" ? documentQuery : queueQuery;
  $("text").value = state.query.text;
  filter(pile === "documents" ? {} : { pile });
}

// After signing in or loading the page: back to the document that was open.
export async function start() {
  if (!token.get()) return showSignedIn(null);
  if (editor.isEdited()) return revisit(state.item, editor.typedValues());
  if (sessionStorage.document) await openDocument({ document_id: sessionStorage.document });
  if (!state.whole && token.get()) await loadList();
}
