// The box for an ICD-10 code: it searches by words or prefix, and shows a code's title before the code can be saved.

import { post } from "./api.js";
import { $, element } from "./dom.js";
import { bilingual } from "./words.js";

const PAUSE_MS = 150;

let item = null;
let listed = [];
// The text of the box whose title is on the screen.
let titled = null;
let timer = null;

const box = () => $("values").elements.namedItem("code");
const titleOf = ({ title, chinese }) => bilingual(title, chinese);

export function showCodes(shown) {
  item = shown;
  clearTimeout(timer);
  list(item.candidates ?? []);
  if (!box()) return;
  showTitle(listed.find(({ code }) => code === box().value));
  if (box().value !== box().defaultValue) timer = setTimeout(search);
}

function list(codes) {
  listed = codes;
  const buttons = codes.map((entry, index) => {
    const key = index < 9 ? [element("kbd", {}, index + 1)] : [];
    const properties = { title: titleOf(entry), onclick: () => pick(entry) };
    return element("button", properties, ...key, element("b", {}, entry.code), titleOf(entry));
  });
  $("candidates").replaceChildren(...buttons);
}

function showTitle(entry) {
  $("title").textContent = entry ? titleOf(entry) : "";
  titled = entry ? box().value : null;
}

function pick(entry) {
  if (!entry || box().readOnly) return;
  clearTimeout(timer);
  box().value = entry.code;
  showTitle(entry);
  $("candidates").children[listed.indexOf(entry)].scrollIntoView({ block: "nearest" });
  $("values").dispatchEvent(new Event("input"));
}

export const pickNumber = (number) => pick(listed[number - 1]);
export const pickNext = (by) => pick(listed[listed.findIndex(({ code }) => code === box().value) + by]);

// Returns what was found, or nothing if the box has changed meanwhile. Saving reports a server that fails.
async function search() {
  const [input, text] = [box(), box().value];
  const query = { text: text.slice(0, 200), edition: item.edition, language: item.document.language };
  const found = await post("codes", query).catch(() => ({ codes: [] }));
  if (input !== box() || input.value !== text) return null;
  list(text.trim() ? found.codes : (item.candidates ?? []));
  showTitle(found.exact);
  return found;
}

export function noteTypedCode() {
  showTitle(null);
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE_MS);
}

// If the typed code's title is not on the screen yet, shows it and returns false. Words give way to the first code found.
export async function hasShownTitle() {
  if (!box()?.value.trim() || [titled, box().defaultValue].includes(box().value)) return true;
  clearTimeout(timer);
  const found = await search();
  if (found && !found.exact) pick(found.codes[0]);
  return Boolean(found) && !found.exact && !found.codes.length;
}
