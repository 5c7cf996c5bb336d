// Tells which key was meant, also under a Chinese input method.

const PAUSE_MS = 600;
// The keys after which another may follow at once. Any other character may start a word that has missed its box.
const QUICK = "armdjknpuz/";
const IN_INPUT_METHOD = 229;

let typedAt = -Infinity;

const isTyping = (event) => event.target.matches("input, select");

// An input method reports "Process" or a character of its own, so the key's place decides.
function keyOf({ key, code }) {
  const plain = key.normalize("NFKC").toLowerCase();
  if (/^[ -~]+$/.test(plain) && !["process", "unidentified"].includes(plain)) return plain;
  return code === "Slash" ? "/" : code.replace(/^(Key|Digit|Numpad)/, "").toLowerCase();
}

// The "a" of "2 tablets" must not accept a value when the words miss their box.
function isMidWord(key, timeStamp) {
  const goesOn = key.length === 1 && timeStamp - typedAt < PAUSE_MS;
  if (!key.startsWith("shift")) typedAt = goesOn || (key.length === 1 && !QUICK.includes(key)) ? timeStamp : -Infinity;
  return goesOn;
}

// `actionOf` gives what a key does, if anything.
export function watchKeys(actionOf) {
  document.onkeydown = (event) => {
    const isComposing = event.isComposing || event.keyCode === IN_INPUT_METHOD;
    // In a box, Enter and Esc also end the typing of a Chinese word.
    if (!event.key || (isComposing && isTyping(event))) return;
    const key = keyOf(event);
    const action = !isMidWord(key, event.timeStamp) && actionOf(key, event, isTyping(event));
    if (!action) return;
    event.preventDefault();
    // The input method would write the key into a box that gets the focus at once.
    if (!event.repeat) isComposing ? setTimeout(action) : action();
  };
}
