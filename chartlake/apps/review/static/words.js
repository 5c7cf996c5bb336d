// The code holds the English. The server gives the Chinese for each text, and the names of kinds and decisions.

const { chinese, kinds, decided } = await (await fetch("api/words")).json();
export { decided as DECIDED, kinds as KINDS };

export let language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  language = localStorage.language = language === "zh" ? "en" : "zh";
}

export const bilingual = (english, inChinese) => (language === "zh" && inChinese) || english;
export const isTranslated = (text) => language === "en" || Object.hasOwn(chinese, text);

export function t(text, values) {
  const template = bilingual(text, Object.hasOwn(chinese, text) && chinese[text]);
  return values ? template.replace(/\{(\w+)\}/g, (_, name) => values[name]) : template;
}

// A name such as patient_id.
export const label = (name) => t(name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase()));

export const nameOf = (row) => (row.table === "fields" ? label(row.name) : row.name || t("(no name)"));

export function valueOf({ table, name, value }) {
  if (table === "mentions") return `${label(value)}?`;
  return table === "fields" && name === "sex" && value ? label(value) : (value ?? "–");
}

export function translatePage() {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  document.title = `chartlake ${t("review")}`;
  for (const each of document.querySelectorAll("[data-text]")) each.textContent = t(each.dataset.text);
  for (const each of document.querySelectorAll("[data-label]")) each.ariaLabel = t(each.dataset.label);
  document.getElementById("language").textContent = language === "zh" ? "English" : "中文";
}
