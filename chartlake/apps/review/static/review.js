// A key counts only while the value and its scan are on the screen, so none can fall on a value not yet seen.

import { pageImage, post, takeTokenFromLink, token } from "./api.js";
import * as view from "./view.js";
import { $ } from "./view.js";

const PAUSE_MS = 600;

const query = { pile: "doubtful", table: "", doc_type: "", text: "", offset: 0, limit: 50 };
const state = { listing: null, index: 0, item: null, last: null, isReady: false, canConfirm: false, turn: 0, typedAt: -Infinity };
const scan = { key: null, image: null };

const inputs = () => [...$("values").elements];
const edited = () => inputs().filter((input) => input.value !== input.defaultValue);
const addressOf = ({ document_id, table, row_id }) => ({ document_id, table, row_id });

function refreshActions() {
  for (const input of inputs()) input.classList.toggle("changed", edited().includes(input));
  view.showActions({ ...state, isEdited: edited().length > 0 });
}

// Returns a test of whether this is still the latest thing that the reviewer asked for.
function begin() {
  Object.assign(state, { isReady: false, canConfirm: false });
  refreshActions();
  const turn = ++state.turn;
  return () => turn === state.turn;
}

function fail(error) {
  if (error.status === 401) {
    token.forget();
    view.showSignedIn(null);
  }
  view.say(error.message, true);
}

async function load(index = 0) {
  const isLatest = begin();
  try {
    const listing = await post("queue", query);
    if (!isLatest()) return;
    const hasMovedBack = listing.offset < query.offset;
    state.listing = listing;
    query.offset = listing.offset;
    view.showSignedIn(listing.reviewer);
    view.showListing(listing, query.pile, choose);
    await choose(Math.min(hasMovedBack ? Infinity : index, listing.items.length - 1));
  } catch (error) {
    fail(error);
  }
}

function choose(index) {
  state.index = Math.max(index, 0);
  view.markCurrent(index);
  return open(state.listing.items[index]);
}

async function open(address) {
  const isLatest = begin();
  let item;
  try {
    item = address && (await post("item", addressOf(address)));
  } catch (error) {
    if (isLatest()) fail(error);
  }
  if (!isLatest()) return;
  state.item = item;
  view.showItem(item, pickCode);
  if (!item) return;
  refreshActions();
  try {
    const image = await scanOf(item);
    if (isLatest()) view.showScan(item, image);
  } catch (error) {
    if (isLatest()) view.showNoScan(item, error.message);
  }
  if (!isLatest()) return;
  state.isReady = true;
  refreshActions();
}

async function scanOf(item) {
  const key = [item.document.content_sha256, item.document.engine, item.page_number].join();
  if (key === scan.key) return scan.image;
  const image = await pageImage(item);
  Object.assign(scan, { key, image });
  return image;
}

async function decide(action, confirmed = false) {
  if (!state.isReady || (action === "correct") !== edited().length > 0) return;
  const { item } = state;
  if (["confirm", "dismiss"].includes(action) !== (item.table === "mentions")) return;
  const values = Object.fromEntries(edited().map((input) => [input.name, input.value]));
  const isLatest = begin();
  try {
    const { freed } = await post("decisions", { ...addressOf(item), seal: item.seal, action, values, confirmed });
    state.last = item;
    const done = view.words(view.DECIDED[action]);
    view.say(`${done}: ${item.name}.${freed ? " That freed the document from quarantine." : ""}`);
  } catch (error) {
    if (error.status !== 409 && isLatest()) {
      Object.assign(state, { isReady: true, canConfirm: error.canConfirm });
      view.showProblem(error.message);
      return refreshActions();
    }
    fail(error);
  }
  if (isLatest()) await load(state.index);
}

function edit() {
  if (!state.isReady) return;
  inputs()[0]?.focus();
  inputs()[0]?.select();
}

function pickCode(code) {
  inputs()[0].value = code;
  noteEdit();
}

function noteEdit() {
  state.canConfirm = false;
  view.showProblem("");
  refreshActions();
}

function cancel() {
  $("values").reset();
  document.activeElement.blur();
  noteEdit();
}

function step(by) {
  const index = state.index + by;
  if (index >= 0 && index < state.listing.items.length) choose(index);
  else turnPage(by, by < 0 ? Infinity : 0);
}

function turnPage(by, index = 0) {
  const offset = state.listing.offset + by * query.limit;
  if (offset < 0 || offset >= state.listing.total) return;
  query.offset = offset;
  load(index);
}

function filter(change) {
  Object.assign(query, change, { offset: 0 });
  load();
}

function zoom() {
  $("page").classList.toggle("zoomed");
  if (state.item) view.centre(state.item);
}

function revisit() {
  if (!state.last) return;
  view.markCurrent(-1);
  open(state.last);
}

const KEYS = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  m: () => decide("confirm"),
  d: () => decide("dismiss"),
  c: edit,
  j: () => step(1),
  k: () => step(-1),
  arrowdown: () => step(1),
  arrowup: () => step(-1),
  n: () => turnPage(1),
  p: () => turnPage(-1),
  u: revisit,
  z: zoom,
  "/": () => $("text").focus(),
};

function actionOf(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input, select");
  if (key === "escape") return cancel;
  if (key === "enter" && event.target.id === "text") return () => $("text").blur();
  if (key === "enter" && edited().length && !event.target.matches("#actions *")) {
    return () => decide("correct", state.canConfirm && (event.ctrlKey || event.metaKey));
  }
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return null;
  return /^[1-9]$/.test(key) ? () => $("candidates").children[key - 1]?.click() : KEYS[key];
}

// The "a" of "2 tablets" must not accept a value when the words miss their box.
function isMidWord({ key, timeStamp }) {
  const isCommand = key.toLowerCase() in KEYS && key.toLowerCase() !== "c";
  const goesOn = key.length === 1 && timeStamp - state.typedAt < PAUSE_MS;
  if (key !== "Shift") state.typedAt = goesOn || (key.length === 1 && !isCommand) ? timeStamp : -Infinity;
  return goesOn;
}

document.onkeydown = (event) => {
  if (isMidWord(event)) return;
  // Enter also ends the typing of a Chinese word.
  const action = !$("desk").hidden && !event.isComposing && actionOf(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
};

const CLICKS = {
  accept: KEYS.a,
  reject: KEYS.r,
  real: KEYS.m,
  dismiss: KEYS.d,
  correct: edit,
  save: () => decide("correct"),
  confirm: () => decide("correct", true),
  cancel,
  earlier: KEYS.p,
  later: KEYS.n,
  page: zoom,
  "sign-out": () => {
    token.forget();
    location.reload();
  },
};
for (const [id, action] of Object.entries(CLICKS)) {
  // The second click of a double one would fall on the next value.
  $(id).onclick = (event) => event.detail < 2 && action();
}
for (const button of $("piles").children) button.onclick = () => filter({ pile: button.dataset.pile });
for (const id of ["table", "doc_type"]) {
  $(id).onchange = () => {
    $(id).blur();
    filter({ [id]: $(id).value });
  };
}
$("text").onchange = $("text").onsearch = () => query.text !== $("text").value && filter({ text: $("text").value });
$("values").oninput = noteEdit;
$("values").onsubmit = (event) => event.preventDefault();
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value);
  $("token").value = "";
  $("token").blur();
  view.say("");
  load();
};

function start() {
  takeTokenFromLink();
  if (token.get()) load();
  else view.showSignedIn(null);
}

window.onhashchange = start;
start();
