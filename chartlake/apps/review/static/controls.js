// Connects the keys, the buttons and the filters.

import { leave, takeTokenFromLink, token } from "./api.js";
import { noteTypedCode, pickNext, pickNumber } from "./codes.js";
import { acceptTogether, cancel, decide, drawBox, makeRow, mark, save, undo } from "./decisions.js";
import { $, keyOf } from "./dom.js";
import { inputs, isEdited, offeredActions, typedValues } from "./editor.js";
import { watchKeys } from "./keys.js";
import * as review from "./review.js";
import { canLeave, state } from "./review.js";
import { centre, watchPointer } from "./sheet.js";
import { switchLanguage, translatePage } from "./words.js";

function edit() {
  inputs()[0].focus();
  inputs()[0].select();
}

function zoom() {
  $("paper").classList.toggle("zoomed");
  if (state.item?.bbox) centre(state.item.bbox);
}

// By the id of their button.
const ACTIONS = {
  accept: () => decide("accept"),
  reject: () => decide("reject"),
  real: () => decide("confirm"),
  dismiss: () => decide("dismiss"),
  correct: edit,
  "make-row": makeRow,
  checked: () => mark({ isOfPage: true }),
  undo,
  save,
  confirm: () => state.retry(),
  cancel,
};

// Does the first of the actions that is on offer.
const offered = (...ids) => () => {
  const id = ids.find((each) => offeredActions(state.item, state.retry).includes(each));
  if (state.isReady && id) ACTIONS[id]();
};
const leaving = (action) => () => canLeave() && action();
const whenReady = (action) => leaving(() => (state.isReady || (!state.item && !state.isLocked)) && action());

const KEYS = {
  a: offered("accept", "checked"),
  r: offered("reject"),
  m: offered("real"),
  d: offered("dismiss"),
  c: offered("correct"),
  i: offered("make-row"),
  j: leaving(() => review.step(1)),
  k: leaving(() => review.step(-1)),
  arrowdown: () => KEYS.j(),
  arrowup: () => KEYS.k(),
  n: leaving(() => review.turnPage(1)),
  p: leaving(() => review.turnPage(-1)),
  o: whenReady(() => review.isQueue() && state.item && review.openDocument(state.item)),
  u: whenReady(undo),
  z: zoom,
  "/": () => $("text").focus(),
};

watchKeys((key, { target, ctrlKey, metaKey, altKey }, isTyping) => {
  if ($("desk").hidden) return null;
  if (target.id === "text") return ["enter", "escape"].includes(key) ? () => target.blur() : null;
  if (key === "escape") return cancel;
  if (key === "enter" && (ctrlKey || metaKey)) return offered("confirm", "save");
  if (key === "enter" && isEdited() && !target.matches("#actions *")) return offered("save");
  if (target.name === "code" && ["arrowdown", "arrowup"].includes(key)) return () => pickNext(key === "arrowup" ? -1 : 1);
  if (isTyping || ctrlKey || metaKey || altKey) return null;
  return /^[1-9]$/.test(key) ? () => pickNumber(key) : KEYS[key];
});

function redraw() {
  translatePage();
  review.say(state.notice, $("notice").classList.contains("bad"));
  if (!state.listing && !state.whole) return;
  review.drawItem(typedValues());
  review.drawList();
}

const CLICKS = {
  ...Object.fromEntries(Object.keys(ACTIONS).map((id) => [id, offered(id)])),
  earlier: KEYS.p,
  later: KEYS.n,
  "open-document": KEYS.o,
  zoom,
  back: leaving(() => review.loadList()),
  finish: whenReady(() => mark({})),
  reopen: whenReady(() => mark({ undo: true })),
  language: () => {
    switchLanguage();
    redraw();
  },
  "sign-out": leaving(async () => {
    await leave();
    sessionStorage.clear();
    location.reload();
  }),
};
for (const [id, action] of Object.entries(CLICKS)) {
  // The second click of a double one would fall on the next value.
  $(id).onclick = (event) => (event.detail < 2 || !$("actions").contains(event.target)) && action();
}
for (const button of $("piles").children) button.onclick = leaving(() => review.choosePile(button.dataset.pile));
for (const id of ["table", "state", "doc_type", "text"]) {
  $(id).onchange = $(id).onsearch = () => {
    if (id !== "text") $(id).blur();
    if ($(id).value === state.query[id]) return;
    if (canLeave()) review.filter({ [id]: $(id).value });
    else $(id).value = state.query[id];
  };
}
$("new-table").onchange = () => review.draft($("new-table").value, state.item, typedValues());
$("values").oninput = ({ target }) => {
  if (target.name === "code") noteTypedCode();
  review.update({ retry: null, problem: null });
};
$("values").onsubmit = (event) => event.preventDefault();
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value);
  $("token").value = "";
  $("token").blur();
  review.say(null);
  review.start();
};
watchPointer(drawBox, (key) => {
  const row = state.whole?.rows.find((each) => keyOf(each) === key);
  if (!state.whole) zoom();
  else if (row && canLeave()) review.select(row);
});
$("list").onclick = ({ target, detail }) => detail < 2 && target.rowsToAccept && canLeave() && acceptTogether(target.rowsToAccept);

window.onbeforeunload = (event) => void (isEdited() && event.preventDefault());
window.onpagehide = leave;
window.onhashchange = () => {
  takeTokenFromLink();
  review.start();
};
translatePage();
window.onhashchange();
