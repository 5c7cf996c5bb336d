// Whatever comes from a document is set as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Hides the element if there is no text.
export function showText(id, text) {
  $(id).textContent = text || "";
  $(id).hidden = !text;
}

// `options` are pairs of a value and its label.
export function fillSelect(select, options, value) {
  select.replaceChildren(...options.map(([each, text]) => new Option(text, each, each === value, each === value)));
  return select;
}

export const keyOf = (row) => [row.document_id, row.table, row.row_id].join();
export const isOpenMention = (row) => row.assertion === "unexplained" && !row.decision;

// The class that colours a row and its box.
export function stateOf(row) {
  if (row.table === "pages") return row.is_doubtful ? "open" : "no-row";
  if (row.table === "mentions") return isOpenMention(row) ? "open" : "no-row";
  return row.status === "accepted" ? "accepted" : row.decision ? "rejected" : "open";
}
