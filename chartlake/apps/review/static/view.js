// Draws the page. Whatever comes from a document is set as text, never as markup.

export const $ = (id) => document.getElementById(id);

const KINDS = { medications: "Dose", lab_results: "Lab result", diagnoses: "Diagnosis", fields: "Form field", mentions: "Not understood" };
export const DECIDED = { accept: "accepted", correct: "corrected", reject: "rejected", confirm: "confirmed", dismiss: "dismissed" };
const MARK = "#e8590c";

export const words = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
const count = (number) => number.toLocaleString("en");
const nameOf = (item) => (item.table === "fields" ? words(item.name) : item.name || "(no name)");

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function say(message, isBad = false) {
  $("notice").textContent = message;
  $("notice").classList.toggle("bad", isBad);
}

export function showProblem(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

export function showSignedIn(reviewer) {
  $("sign-in").hidden = Boolean(reviewer);
  for (const id of ["desk", "piles", "who"]) $(id).hidden = !reviewer;
  $("reviewer").textContent = reviewer ?? "";
  if (!reviewer) $("token").focus();
}

export function showListing({ items, offset, total, piles, doc_types }, pile, choose) {
  const offered = [...$("doc_type").options].map((option) => option.value);
  for (const own of doc_types.filter((name) => !offered.includes(name))) $("doc_type").add(new Option(words(own), own));
  for (const button of $("piles").children) {
    button.ariaPressed = button.dataset.pile === pile;
    button.lastChild.textContent = count(piles[button.dataset.pile]);
  }
  const entries = items.map((item, index) => {
    const facts = [KINDS[item.table], words(item.doc_type ?? "other"), DECIDED[item.decision]].filter(Boolean);
    const value = item.table === "mentions" ? `${words(item.value)}?` : (item.value ?? "–");
    const entry = element("li", element("span", nameOf(item)), element("b", value), element("small", facts.join(" · ")));
    entry.onclick = () => choose(index);
    return entry;
  });
  $("list").replaceChildren(...entries);
  $("range").textContent = total ? `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}` : "0 of 0";
  $("earlier").disabled = !offset;
  $("later").disabled = offset + items.length >= total;
}

export function markCurrent(index) {
  [...$("list").children].forEach((entry, each) => (entry.ariaCurrent = each === index));
  $("list").children[index]?.scrollIntoView({ block: "nearest" });
}

export function showItem(item, pickCode) {
  $("empty").hidden = Boolean(item);
  $("item").hidden = !item;
  if (!item) return;
  const guess = item.kind ? `it looks like: ${words(item.kind).toLowerCase()}` : `confidence ${item.confidence.toFixed(2)}`;
  const state = item.decision ? `${DECIDED[item.decision]} by ${item.reviewer}` : guess;
  $("kind").textContent = `${KINDS[item.table]} · ${state}`;
  $("name").textContent = nameOf(item);
  $("withheld").hidden = !["held", "quarantined"].includes(item.document.status);
  $("withheld").textContent = `This document is ${item.document.status}. ${item.document.remedy}`;
  showReasons(item);
  $("values").replaceChildren(
    ...Object.entries(item.values).map(([name, value]) => {
      const input = Object.assign(element("input"), { name, defaultValue: oneLine(value) });
      return element("label", words(name), input);
    }),
  );
  $("candidates").replaceChildren(
    ...item.candidates.slice(0, 9).map(({ code, title }, index) => {
      const button = element("button", element("kbd", index + 1), element("b", code), title);
      button.onclick = () => pickCode(code);
      return button;
    }),
  );
  $("file").textContent = `${item.document.file} · page ${item.page_number} of ${item.document.page_count}`;
  $("no-scan").hidden = $("page").hidden = true;
  $("crop").hidden = false;
  $("crop").width = $("line").width = 0;
  showProblem("");
}

// Each code in both languages, then whatever else `reasons` says.
function showReasons({ reason_codes: codes, reasons, is_spot_check: isSpotCheck }) {
  const coded = codes.map(({ code, english, chinese }) =>
    element("li", english, element("code", code), Object.assign(element("small", chinese), { lang: "zh" })),
  );
  const remarks = reasons.filter((reason) => !codes.some(({ english }) => english === reason));
  if (isSpotCheck) remarks.unshift("Spot check: this value was accepted, and drawn at random.");
  $("reasons").replaceChildren(...coded, ...remarks.map((remark) => element("li", remark)));
}

const oneLine = (value) => (value ?? "").replace(/\s+/g, " ");

export function showNoScan(item, message) {
  $("no-scan").firstChild.textContent = message;
  $("no-scan").lastChild.textContent = item.context;
  $("no-scan").hidden = false;
  $("crop").hidden = true;
}

export function showScan(item, image) {
  const { width, height } = image;
  const [x0, y0, x1, y1] = (item.bbox ?? [0, 0, 1, 1]).map((edge, index) => edge * (index % 2 ? height : width));
  const line = Math.min(Math.max(y1 - y0, 8), Math.max(height / 40, 40));
  // Well clear of the print, so that it hides no decimal point.
  const frame = [x0 - line / 3, y0 - line / 4, x1 - x0 + (2 * line) / 3, y1 - y0 + line / 2];
  const left = Math.max(x0 - 9 * line, 0);
  const top = Math.max(y0 - 1.2 * line, 0);
  const area = [left, top, Math.min(x1 + 5 * line, width) - left, Math.min(y1 + 1.2 * line, height) - top];
  draw($("crop"), image, area, 1100 / area[2], frame, false);
  const [start, end] = [Math.max(item.extent[0] * width - line, 0), Math.min(item.extent[1] * width + line, width)];
  draw($("line"), image, [start, top, end - start, area[3]], 2, frame, false);
  draw($("page"), image, [0, 0, width, height], 1, frame, true);
  $("page").hidden = false;
  centre(item);
}

function draw(canvas, image, [left, top, width, height], scale, frame, withBand) {
  Object.assign(canvas, { width: width * scale, height: height * scale });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  pen.drawImage(image, 0, 0);
  if (withBand) {
    pen.fillStyle = "#ffd43b33";
    pen.fillRect(0, frame[1], width, frame[3]);
  }
  Object.assign(pen, { strokeStyle: MARK, lineWidth: image.width / (withBand ? 350 : 900) });
  pen.strokeRect(...frame);
}

export function centre(item) {
  const [x0, y0, x1, y1] = item.bbox ?? [0, 0, 0, 0];
  const [sheet, page] = [$("sheet"), $("page")];
  sheet.scrollTo((page.clientWidth * (x0 + x1) - sheet.clientWidth) / 2, (page.clientHeight * (y0 + y1) - sheet.clientHeight) / 2);
}

export function showActions({ item, isReady, isEdited, canConfirm }) {
  const usual = item?.table === "mentions" ? ["real", "dismiss"] : ["accept", "correct", "reject"];
  const shown = canConfirm ? ["confirm", "cancel"] : isEdited ? ["save", "cancel"] : usual;
  for (const button of $("actions").children) {
    button.hidden = !shown.includes(button.id);
    button.disabled = !isReady;
  }
  $("item").ariaBusy = !isReady;
}
