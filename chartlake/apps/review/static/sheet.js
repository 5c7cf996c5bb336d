// Draws the scan: the whole page with its boxes, and the crops around one value. Lets a reviewer draw a box.

import { $, element, keyOf, stateOf } from "./dom.js";
import { nameOf } from "./words.js";

const MARK = "#e8590c";
const LEAST_DRAG_PX = 6;

export function clearScan() {
  $("no-scan").hidden = $("paper").hidden = true;
  $("crop").width = $("line").width = 0;
}

export function showNoScan(message, textAsRead = "") {
  $("no-scan").firstChild.textContent = message;
  $("no-scan").lastChild.textContent = textAsRead;
  $("no-scan").hidden = false;
  $("crop").hidden = $("paper").hidden = $("line").hidden = true;
}

// `rows` are given in a whole document. They get boxes in place of the item's frame.
export function showScan(image, item, rows) {
  const { width, height } = image;
  const whole = [0, 0, width, height];
  const [x0, y0, x1, y1] = (item.bbox ?? [0, 0, 1, 1]).map((edge, index) => edge * (index % 2 ? height : width));
  const line = Math.min(Math.max(y1 - y0, 8), Math.max(height / 40, 40));
  // Well clear of the print, so that it hides no decimal point.
  const frame = [x0 - line / 3, y0 - line / 4, x1 - x0 + (2 * line) / 3, y1 - y0 + line / 2];
  const left = Math.max(x0 - 9 * line, 0);
  const top = Math.max(y0 - 1.2 * line, 0);
  const area = [left, top, Math.min(x1 + 5 * line, width) - left, Math.min(y1 + 1.2 * line, height) - top];
  $("crop").hidden = !item.bbox;
  $("line").hidden = !item.bbox || Boolean(rows);
  if (item.bbox) draw($("crop"), image, area, 1100 / area[2], frame);
  if (!$("line").hidden) {
    const [start, end] = [Math.max(item.extent[0] * width - line, 0), Math.min(item.extent[1] * width + line, width)];
    draw($("line"), image, [start, top, end - start, area[3]], 2, frame);
  }
  draw($("page"), image, whole, 1, rows || !item.bbox ? null : frame, true);
  $("boxes").replaceChildren(...(rows ?? []).filter((row) => row.bbox).map((row) => boxOf(row, item)));
  $("drawn").hidden = !item.isNew;
  if (item.isNew) place($("drawn"), item.bbox);
  $("paper").classList.toggle("whole", Boolean(rows));
  $("paper").hidden = false;
}

function boxOf(row, item) {
  const box = element("div", { className: stateOf(row), title: nameOf(row), ariaCurrent: keyOf(row) === keyOf(item) });
  box.dataset.key = keyOf(row);
  return place(box, row.bbox);
}

function place(box, [x0, y0, x1, y1]) {
  const shares = { left: x0, top: y0, width: x1 - x0, height: y1 - y0 };
  for (const [side, share] of Object.entries(shares)) box.style[side] = `${100 * share}%`;
  return box;
}

function draw(canvas, image, [left, top, width, height], scale, frame, withBand = false) {
  Object.assign(canvas, { width: width * scale, height: height * scale });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  pen.drawImage(image, 0, 0);
  if (!frame) return;
  if (withBand) {
    pen.fillStyle = "#ffd43b33";
    pen.fillRect(0, frame[1], width, frame[3]);
  }
  Object.assign(pen, { strokeStyle: MARK, lineWidth: image.width / (withBand ? 350 : 900) });
  pen.strokeRect(...frame);
}

export function centre([x0, y0, x1, y1]) {
  const [sheet, page] = [$("sheet"), $("page")];
  sheet.scrollTo((page.clientWidth * (x0 + x1) - sheet.clientWidth) / 2, (page.clientHeight * (y0 + y1) - sheet.clientHeight) / 2);
}

// In a whole document, a drag gives `onDrawn` its box. A click gives `onClick` the key of the box under it, if any.
export function watchPointer(onDrawn, onClick) {
  const paper = $("paper");
  const clamp = (share) => Math.min(Math.max(share, 0), 1);
  paper.onpointerdown = (down) => {
    if (down.button) return;
    const point = ({ clientX, clientY }) => {
      const { left, top, width, height } = paper.getBoundingClientRect();
      return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
    };
    const [x, y] = point(down);
    let box = null;
    paper.setPointerCapture(down.pointerId);
    paper.onpointermove = (move) => {
      const distance = Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY);
      if (!paper.classList.contains("whole") || (!box && distance < LEAST_DRAG_PX)) return;
      const [toX, toY] = point(move);
      box = [Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)];
      place($("drawn"), box).hidden = false;
    };
    paper.onpointerup = paper.onpointercancel = ({ type }) => {
      paper.onpointermove = paper.onpointerup = paper.onpointercancel = null;
      if (box) $("drawn").hidden = true;
      if (type === "pointerup") (box ? onDrawn : onClick)(box ?? down.target.dataset.key);
    };
  };
}
