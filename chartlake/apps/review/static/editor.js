// Draws the middle column: one value, mention, page or new row, with its boxes for typing and its buttons.

import { showCodes } from "./codes.js";
import { $, element, fillSelect, showText } from "./dom.js";
import { bilingual, DECIDED, isTranslated, KINDS, label, language, nameOf, t } from "./words.js";

export const NEW_VALUES = {
  medications: ["dose", "name", "strength", "route", "frequency"],
  lab_results: ["value", "name", "unit", "reference", "flag"],
  diagnoses: ["code", "text", "printed_code"],
  fields: ["value", "name"],
};

export const inputs = () => [...$("values").querySelectorAll("input, select")];
const edited = () => inputs().filter((input) => input.value !== (input.defaultValue ?? ""));
export const typedValues = () => Object.fromEntries(edited().map((input) => [input.name, input.value]));
export const isEdited = () => edited().length > 0;

// `typed` is put back into the boxes.
export function showEditor(item, typed = {}) {
  $("kind").textContent = kindOf(item);
  $("name").textContent = titleOf(item);
  showReasons(item);
  $("new-table").hidden = !item.isNew;
  fillSelect($("new-table"), Object.keys(NEW_VALUES).map((table) => [table, t(KINDS[table])]), item.table);
  $("values").replaceChildren(...Object.entries(item.values ?? {}).map(([name, value]) => boxFor(item, name, value)));
  for (const input of inputs()) if (input.name in typed) input.value = typed[input.name];
  showCodes(item);
  $("history").replaceChildren(...(item.history ?? []).map(eventOf).reverse());
}

function boxFor(item, name, value) {
  if (item.table === "fields" && name === "name") {
    const options = [["", ""], ...item.fieldNames.map((field) => [field, label(field)])];
    return element("label", {}, t("Form field"), fillSelect(element("select", { name }), options, ""));
  }
  const isKeyed = value && (name === "flag" || (item.table === "fields" && item.name === "sex"));
  const defaultValue = isKeyed ? bilingual(value, label(value)) : (value ?? "").replace(/\s+/g, " ");
  const placeholder = { code: t("Type a code or words to search"), flag: "↑ ↓ H L" }[name] ?? "";
  const title = name === "code" ? [element("span", { id: "title" })] : [];
  return element("label", {}, label(name), element("input", { name, defaultValue, placeholder }), ...title);
}

function kindOf(item) {
  if (item.isNew || !item.table || item.table === "pages") return "";
  if (item.table === "mentions" && item.assertion !== "unexplained") return `${t("Not a row")} · ${label(item.assertion)}`;
  const guess = item.kind
    ? t("It looks like: {kind}", { kind: label(item.kind) })
    : t("Confidence {confidence}", { confidence: item.confidence.toFixed(2) });
  const decision = item.decision && t("{decision} by {name}", { decision: t(DECIDED[item.decision]), name: item.reviewer });
  return `${t(KINDS[item.table])} · ${decision || guess}`;
}

function titleOf(item) {
  if (item.isNew) return t("New row");
  return !item.table || item.table === "pages" ? t("Page {page}", { page: item.page_number }) : nameOf(item);
}

function whyNoRow(assertion) {
  const why = {
    denied: t("The page says that the patient does not have it."),
    suspected: t("The page only suspects it."),
    family: t("It is about a relative."),
    past: t("It lies in the past."),
    held: t("The drug is on hold."),
    stopped: t("The drug was stopped."),
    allergy: t("It is an allergy."),
    conditional: t("It is a target or a threshold."),
    unticked: t("Its box is not ticked."),
    struck: t("It is struck out."),
  };
  return why[assertion] ?? label(assertion);
}

function remarksOn(item) {
  if (item.isNew) {
    if (item.textAsRead === undefined) return [];
    return [item.textAsRead ? t("Read here: {text}", { text: item.textAsRead }) : t("No text was read here.")];
  }
  if (!item.table) return [t("Select a row or a box. Drag on the page to see what was read there, or to add a row.")];
  if (item.table === "pages") return item.is_doubtful ? [t("Compare the page with its rows, and add what is missing.")] : [];
  if (item.table === "mentions") return item.assertion === "unexplained" ? [] : [whyNoRow(item.assertion)];
  return item.is_spot_check ? [t("Spot check: this value was accepted, and drawn at random.")] : [];
}

// Each code's wording, then whatever else `reasons` says. What has no Chinese wording is folded away.
export function showReasons(item) {
  const codes = item.decision ? [] : (item.reason_codes ?? []);
  const coded = codes.map(({ code, english, chinese }) => element("li", {}, element("code", {}, code), bilingual(english, chinese)));
  const details = item.decision || item.reviewer ? [] : (item.reasons ?? []);
  const others = details.filter((reason) => !codes.some(({ english }) => english === reason));
  const lines = [...others.filter(isTranslated).map((reason) => t(reason)), ...remarksOn(item)];
  const english = others.filter((reason) => !isTranslated(reason)).join("\n");
  const folded = element("details", {}, element("summary", {}, t("Details in English")), element("p", { lang: "en" }, english));
  $("reasons").replaceChildren(...coded, ...[...lines, ...(english ? [folded] : [])].map((line) => element("li", {}, line)));
}

function eventOf({ action, reviewer, at, changes }) {
  const time = new Date(at).toLocaleString(language === "zh" ? "zh-CN" : "en-GB", { dateStyle: "medium", timeStyle: "short" });
  const done = t("{decision} by {name}", { decision: action === "undo" ? t("Undone") : t(DECIDED[action]), name: reviewer });
  const changed = changes.map(([column, old, now]) => `${label(column)} ${old ?? "–"} → ${now ?? "–"}`);
  return element("li", {}, [time, done, ...changed].join(" · "));
}

// The ids of the buttons that can be used now.
export function offeredActions(item, needsConfirming) {
  if (needsConfirming) return ["confirm", "cancel"];
  if (item?.isNew || isEdited()) return ["save", "cancel"];
  if (!item?.table) return [];
  if (item.table === "pages") return item.reviewer ? ["undo"] : item.status === "failed" ? [] : ["checked"];
  const undo = item.decision ? ["undo"] : [];
  if (item.table !== "mentions") return ["accept", "correct", "reject", ...undo];
  return item.assertion === "unexplained" ? ["make-row", "real", "dismiss", ...undo] : ["make-row"];
}

export function showActions({ item, isReady, isLocked, retry, problem }) {
  const offered = offeredActions(item, retry);
  for (const button of $("actions").children) {
    button.hidden = !offered.includes(button.id);
    button.disabled = !isReady;
  }
  for (const input of inputs()) {
    input.classList.toggle("changed", edited().includes(input));
    input.readOnly = isLocked;
  }
  showText("problem", problem?.());
  $("item").ariaBusy = !isReady;
}

export function showDocumentFacts({ document: about, page_number: page, held_by: holder }, isWhole) {
  $("file").textContent = `${about.file} · ${t("Page {page} of {count}", { page, count: about.page_count })}`;
  const remedy = isTranslated(about.remedy) ? t(about.remedy) : `${label(about.error_code ?? "")} ${t("`chartlake status` gives the remedy.")}`;
  const isWithheld = ["held", "quarantined", "failed"].includes(about.status);
  showText("withheld", isWithheld && t("This document is {status}. {remedy}", { status: label(about.status).toLowerCase(), remedy }));
  showText("held", holder && t("{name} is working on this document.", { name: holder }));
  $("open-document").hidden = isWhole;
  $("how-to-add").hidden = !isWhole;
}
