// Draws the left column: a queue, the list of documents, or the rows of one document.

import { $, element, fillSelect, keyOf, stateOf } from "./dom.js";
import { DECIDED, KINDS, label, nameOf, t, valueOf } from "./words.js";

const count = (number) => number.toLocaleString("en");

function entry(row, className, title, value, facts, onclick) {
  const small = element("small", {}, facts.filter(Boolean).join(" · "));
  const made = element("li", { className, onclick }, element("span", { title }, title), element("b", {}, value), small);
  made.dataset.key = keyOf(row);
  return made;
}

export function showPiles(current, sizes = {}) {
  for (const button of $("piles").children) {
    const { pile } = button.dataset;
    button.ariaPressed = pile === current;
    if (pile in sizes) button.querySelector("b").textContent = count(sizes[pile]);
  }
}

function showFilters(query, { doc_types: types, offset, total, items, with_others: withOthers }, placeholder) {
  $("filters").hidden = false;
  $("about").hidden = true;
  $("text").placeholder = `${placeholder}  ( / )`;
  $("table").hidden = !("table" in query);
  $("state").hidden = !("state" in query);
  const kinds = Object.entries(KINDS).map(([table, kind]) => [table, t(kind)]);
  fillSelect($("table"), [["", t("All values")], ...kinds], query.table);
  const states = [["open", t("Something is open")], ["unfinished", t("Not finished")], ["finished", t("Finished")]];
  fillSelect($("state"), [["", t("All states")], ...states], query.state);
  const offered = [...new Set([...types, query.doc_type].filter(Boolean))].map((type) => [type, label(type)]);
  fillSelect($("doc_type"), [["", t("All types")], ...offered], query.doc_type);
  const range = { first: count(total && offset + 1), last: count(offset + items.length), total: count(total) };
  const elsewhere = withOthers ? [t("{count} with colleagues", { count: count(withOthers) })] : [];
  showFooter([t("{first}–{last} of {total}", range), ...elsewhere].join(" · "), offset > 0, offset + items.length < total);
}

function showFooter(text, hasEarlier, hasLater) {
  $("range").textContent = text;
  $("earlier").disabled = !hasEarlier;
  $("later").disabled = !hasLater;
}

export function showQueue(query, listing, choose) {
  showFilters(query, listing, t("Search names, values, reasons"));
  const entries = listing.items.map((row) => {
    const facts = [t(KINDS[row.table]), label(row.doc_type ?? "other"), row.decision && t(DECIDED[row.decision])];
    return entry(row, "", nameOf(row), valueOf(row), facts, () => choose(row));
  });
  $("list").replaceChildren(...entries);
}

export function showDocuments(query, listing, choose) {
  showFilters(query, listing, t("Search file names and patients"));
  const entries = listing.items.map((row) => {
    const state = row.finished_by ? t("Finished") : row.open ? t("{count} open", { count: row.open }) : "";
    const holder = row.held_by && t("With {name}", { name: row.held_by });
    const facts = [holder, row.status !== "landed" && label(row.status), row.patient, label(row.doc_type ?? "other")];
    return entry(row, row.finished_by ? "accepted" : row.open ? "open" : "", row.file, state, facts, () => choose(row));
  });
  $("list").replaceChildren(...entries);
}

export function showRows({ document: about, rows, open }, pageNumber, choose) {
  $("filters").hidden = true;
  $("about").hidden = false;
  $("about-file").textContent = about.file;
  const state = about.finished_by ? t("Finished by {name}", { name: about.finished_by }) : t("{count} open", { count: open });
  $("about-state").textContent = `${label(about.doc_type ?? "other")} · ${state}`;
  $("finish").hidden = Boolean(about.finished_by);
  $("reopen").hidden = !about.finished_by;
  const groups = new Map();
  for (const row of rows.filter((each) => each.page_number === pageNumber)) {
    const key = [row.order, row.table].join();
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  const entries = [...groups.values()].flatMap((group) => {
    const waiting = group.filter((row) => row.status === "review" && !row.decision);
    const together = element("button", { rowsToAccept: waiting }, t("Accept these {count}", { count: waiting.length }));
    const heading = element("li", { className: "heading" }, element("span", {}, t(KINDS[group[0].table] ?? "")), together);
    return [...(waiting.length > 1 ? [heading] : []), ...group.map((row) => rowEntry(row, () => choose(row)))];
  });
  $("list").replaceChildren(...entries);
  const place = t("Page {page} of {count}", { page: pageNumber, count: about.page_count });
  showFooter(place, pageNumber > 1, pageNumber < about.page_count);
}

function rowEntry(row, onclick) {
  const state = stateOf(row);
  if (row.table === "pages") {
    const verdict = row.reviewer ? t("Checked by {name}", { name: row.reviewer }) : t("Doubtful page");
    return entry(row, state, t("Page {page}", { page: row.page_number }), "", [verdict], onclick);
  }
  const decision = row.decision && t(DECIDED[row.decision]);
  if (row.table === "mentions" && row.assertion !== "unexplained") {
    return entry(row, state, row.name, "", [t("Not a row"), label(row.assertion)], onclick);
  }
  const facts = [decision || (state === "open" && t("Doubtful")), t(KINDS[row.table]), ...row.details];
  return entry(row, state, nameOf(row), valueOf(row), facts, onclick);
}

export function markCurrent(row) {
  const key = row && keyOf(row);
  for (const each of document.querySelectorAll("[data-key]")) each.ariaCurrent = each.dataset.key === key;
  $("list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}
