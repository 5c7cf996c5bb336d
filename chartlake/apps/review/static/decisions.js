// Sends a reviewer's decisions. A refusal leaves the item and the typing where they are.

import { post } from "./api.js";
import { hasShownTitle, showCodes } from "./codes.js";
import { $, keyOf } from "./dom.js";
import { inputs, showReasons, typedValues } from "./editor.js";
import { addressOf, begin, canLeave, draft, fail, moveOn, openDocument, revisit, say, showPage, state, update } from "./review.js";
import { DECIDED, nameOf, t } from "./words.js";

const UNDO_DEPTH = 50;
const LISTED = ["medications", "lab_results", "diagnoses"];
const TABLES = { lab_result: "lab_results", medication: "medications", diagnosis: "diagnoses", identifier: "fields" };

// The addresses of this tab's decisions, which outlast a reload. They are opaque ids.
const recent = {
  read: () => JSON.parse(sessionStorage.decided ?? "[]"),
  write: (rows) => (sessionStorage.decided = JSON.stringify(rows.slice(-UNDO_DEPTH))),
  drop: (row) => recent.write(recent.read().filter((each) => keyOf(each) !== keyOf(row))),
  add: (rows) => recent.write([...recent.read(), ...rows.map(addressOf)]),
};

const sealed = (row) => ({ ...addressOf(row), seal: row.seal });

// `done` gets the answer, and gives the notice's text. `next` then shows what follows, unless the reviewer has moved on.
async function send(path, body, done, next) {
  const [item, typed, isLatest] = [state.item, typedValues(), begin()];
  let answer;
  try {
    answer = await post(path, body);
  } catch (error) {
    if (!isLatest() || !error.text) return fail(error);
    if (error.status === 401) fail(error);
    if (error.status === 409) await revisit(item, typed);
    const retry = error.canConfirm ? () => send(path, { ...body, confirmed: true }, done, next) : null;
    return update({ isReady: true, isLocked: false, retry, problem: error.text });
  }
  const text = done(answer);
  say(() => `${text()}${answer.freed ? ` ${t("That freed the document from quarantine.")}` : ""}`);
  if (!isLatest()) return;
  for (const input of inputs()) input.defaultValue = input.value;
  await next(answer);
}

const noticeOf = (verb, name) => t("{decision}: {name}.", { decision: t(verb), name });

export function decide(action) {
  const [{ item }, values] = [state, typedValues()];
  const done = () => {
    recent.add([item]);
    return () => noticeOf(DECIDED[action], values.name || values.text || nameOf(item));
  };
  return send("decisions", { ...sealed(item), action, values }, done, () => moveOn(item));
}

export async function save() {
  const { item } = state;
  if (!(await hasShownTitle()) || item !== state.item || !state.isReady) return;
  if (!item.isNew) return decide("correct");
  const { table, page_number, bbox, mention, document: { document_id, content_sha256 } } = item;
  const values = typedValues();
  const added = ({ row_ids: [row_id] }) => ({ document_id, table, row_id, page_number });
  const done = (answer) => {
    recent.add([added(answer)]);
    return () => noticeOf(DECIDED.add, nameOf({ table, name: values.name ?? values.text }));
  };
  const body = { document_id, content_sha256, table, page_number, bbox, values, mention };
  return send("additions", body, done, (answer) => revisit(added(answer)));
}

export function acceptTogether(rows) {
  if (!state.isReady) return;
  const done = ({ row_ids: ids }) => {
    recent.add(rows.filter((row) => ids.includes(row.row_id)));
    const counts = { count: ids.length, left: rows.length - ids.length };
    return () => (counts.left ? t("Accepted: {count}. To be decided one by one: {left}.", counts) : t("Accepted: {count}.", counts));
  };
  return send("acceptances", { document_id: rows[0].document_id, rows: rows.map(sealed) }, done, () => moveOn(rows[0]));
}

// Marks the shown page as checked, or the document as finished.
export function mark({ isOfPage = false, undo = false }) {
  const { item } = state;
  const { document_id, version, file } = state.whole.document;
  const page = isOfPage ? item.page_number : null;
  const text = () => noticeOf(undo ? "Undone" : isOfPage ? "Checked" : "Finished", isOfPage ? t("Page {page}", { page }) : file);
  const next = () => (isOfPage && !undo ? moveOn(item) : revisit(item));
  return send("marks", { document_id, version, page_number: page, undo }, () => text, next);
}

// The decision on the screen, or else this tab's last one.
export async function undo() {
  if (state.item?.table === "pages" && state.item.reviewer) return mark({ isOfPage: true, undo: true });
  const last = recent.read().at(-1);
  if (!state.item?.decision) {
    if (!last) return say(() => t("There is no decision to undo."), true);
    recent.drop(last);
    await (state.whole || state.query.pile ? revisit(last) : openDocument(last));
    if (!state.item?.decision || keyOf(state.item) !== keyOf(last)) return;
  }
  const { item } = state;
  const done = () => {
    recent.drop(item);
    return () => noticeOf("Undone", nameOf(item));
  };
  // An added row is gone afterwards.
  const isAdded = item.reasons.includes("added by a reviewer");
  return send("undo", sealed(item), done, () => (isAdded && !state.whole ? moveOn({}) : revisit(item)));
}

// Starts a new row in the box, or moves the new row there.
export async function drawBox(bbox) {
  const { item } = state;
  if (!state.isReady || (!item.isNew && !canLeave())) return;
  const place = { page_number: item.page_number, bbox, mention: item.isNew ? item.mention : null };
  const onPage = state.whole.rows.filter((row) => row.page_number === item.page_number && row.bbox && LISTED.includes(row.table));
  const distance = (row) => Math.abs(row.bbox[1] - bbox[1]);
  const nearest = onPage.sort((one, other) => distance(one) - distance(other))[0];
  await draft(item.isNew ? item.table : (nearest?.table ?? "lab_results"), place, item.isNew ? typedValues() : {});
  inputs()[0].focus();
  const drawn = state.item;
  const { text } = await post("text", { document_id: drawn.document.document_id, ...place }).catch(() => ({}));
  drawn.textAsRead = text;
  if (drawn === state.item) showReasons(drawn);
}

export async function makeRow() {
  const { item } = state;
  if (!state.whole) await openDocument(item);
  if (!state.whole) return;
  const mention = item.assertion === "unexplained" ? sealed(item) : null;
  await draft(TABLES[item.kind], { page_number: item.page_number, bbox: item.bbox ?? [0, 0, 1, 1], mention, textAsRead: item.name });
  inputs()[0].focus();
}

export function cancel() {
  document.activeElement.blur();
  if (state.isLocked) return;
  if (state.item?.isNew) return showPage(state.item.page_number);
  $("values").reset();
  if (state.item) showCodes(state.item);
  update({ retry: null, problem: null });
}
