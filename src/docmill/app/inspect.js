// The close-up shows this many times the width and height of the word.
const WIDTH_MARGIN = 1.3;
const HEIGHT_MARGIN = 2;
// A text that would be smaller than this beside its image goes below it.
const MIN_FONT_PIXELS = 8;
// Only runaway backtracking takes this long.
const SEARCH_TIMEOUT_SECONDS = 3;
const MAX_MATCHES = 1000;

const closeUp = document.getElementById("close-up");
const patternBox = document.getElementById("pattern");
const multiline = document.getElementById("multiline");
const summary = document.getElementById("summary");
const matchList = document.getElementById("matches");

// Returns an item's box on the image, and then its text.
function partsOf(element) {
  const page = element.closest("section");
  const item = `[data-item="${element.dataset.item}"]`;
  return [page.querySelector(`rect${item}`), page.querySelector(`${item}:not(rect)`)];
}

function unmark(className) {
  document.querySelectorAll(`.${className}`).forEach((element) => element.classList.remove(className));
}

// Marks an item in the image and in the text, and shows it enlarged.
function choose(element) {
  unmark("chosen");
  closeUp.hidden = !element;
  if (!element) return;
  const parts = partsOf(element);
  parts.forEach((part) => part.classList.add("chosen"));

  const figure = parts[0].closest("figure");
  const image = figure.querySelector("img");
  const canvas = closeUp.querySelector("canvas");
  const box = parts[0].getBBox();
  const pixels = image.naturalWidth / figure.querySelector("svg").viewBox.baseVal.width;
  const zoom = Math.min(canvas.width / (WIDTH_MARGIN * box.width), canvas.height / (HEIGHT_MARGIN * box.height)) / pixels;
  const context = canvas.getContext("2d");
  context.reset();
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom, zoom);
  context.drawImage(image, -(box.x + box.width / 2) * pixels, -(box.y + box.height / 2) * pixels);
  closeUp.querySelector("p").textContent = parts[0].textContent;
}

function show(element) {
  choose(element);
  const [box, text] = partsOf(element);
  text.scrollIntoView({ block: "center", inline: "nearest" });
  box.scrollIntoView({ block: "center", inline: "nearest" });
}

// Shrinks each page's text until its last column is in view.
function fitTexts() {
  for (const text of document.querySelectorAll(".pair pre")) {
    const fittingSize = () => {
      const style = getComputedStyle(text);
      const contents = document.createRange();
      contents.selectNodeContents(text);
      const room = text.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
      return parseFloat(style.fontSize) * Math.min(1, room / contents.getBoundingClientRect().width);
    };
    text.style.fontSize = "";
    text.closest(".pair").classList.remove("stacked");
    text.closest(".pair").classList.toggle("stacked", fittingSize() < MIN_FONT_PIXELS);
    text.style.fontSize = `${fittingSize()}px`;
  }
}

// Returns the text as docmill writes it, and where each word stands in it.
function readText() {
  const words = [];
  let text = "";
  document.querySelectorAll("section").forEach((page, index) => {
    if (index) text += "\f";
    for (const node of page.querySelector("pre")?.childNodes ?? []) {
      const start = text.length;
      text += node.textContent;
      if (node.dataset) words.push({ node, start, end: text.length, page: index + 1 });
    }
  });
  return { text, words };
}

// Accepts what Java and Python patterns often have: flags at the start, (?P<name>...), and any escaped punctuation.
// With the flag u, an escape that JavaScript lacks is an error, and does not quietly match a letter.
function compile(source) {
  const [prefix, flags] = source.match(/^\(\?([ims]+)\)/) ?? ["", ""];
  const body = source
    .slice(prefix.length)
    .replace(/\\(.)/gsu, (escape, character) =>
      /\w/.test(character) ? escape : `\\u{${character.codePointAt(0).toString(16)}}`,
    )
    .replaceAll("(?P<", "(?<");
  return new RegExp(body, [...new Set(`gu${flags}${multiline.checked ? "m" : ""}`)].join(""));
}

// This runs in a worker, so that a runaway pattern can be stopped.
function findMatches({ data: { pattern, text, limit } }) {
  const matches = [];
  for (const match of text.matchAll(pattern)) {
    if (match[0]) matches.push({ start: match.index, end: match.index + match[0].length, groups: [...match] });
    if (matches.length > limit) break;
  }
  postMessage(matches);
}

const { text: wholeText, words } = readText();
const workerSource = URL.createObjectURL(new Blob([`onmessage = ${findMatches}`], { type: "text/javascript" }));
let worker;
let timer;

function stopSearch(message, isError) {
  worker?.terminate();
  clearTimeout(timer);
  summary.textContent = message;
  summary.classList.toggle("error", isError);
}

function search() {
  stopSearch("", false);
  unmark("matched");
  matchList.replaceChildren();
  if (!patternBox.value) return;
  let pattern;
  try {
    pattern = compile(patternBox.value);
  } catch (error) {
    stopSearch(`The pattern cannot be read: ${error.message.split(": ").at(-1)}`, true);
    return;
  }
  worker = new Worker(workerSource);
  worker.onmessage = (event) => showMatches(event.data);
  worker.postMessage({ pattern, text: wholeText, limit: MAX_MATCHES });
  const tooSlow = `The pattern ran for ${SEARCH_TIMEOUT_SECONDS} seconds. Make it backtrack less.`;
  timer = setTimeout(() => stopSearch(tooSlow, true), 1000 * SEARCH_TIMEOUT_SECONDS);
}

function showMatches(matches) {
  let first = 0;
  for (const match of matches.slice(0, MAX_MATCHES)) {
    while (first < words.length && words[first].end <= match.start) first++;
    let after = first;
    while (after < words.length && words[after].start < match.end) after++;
    matchList.append(describeMatch(match, words.slice(first, after)));
  }
  const count = matches.length > MAX_MATCHES ? `The first ${MAX_MATCHES}` : matches.length;
  const doubtful = matchList.querySelectorAll(".doubtful").length;
  stopSearch(`${count} ${count === 1 ? "match" : "matches"}${doubtful ? `, ${doubtful} with a doubtful word` : ""}`, false);
}

// Marks a match's words, and returns its row: the groups, or the whole match if the pattern has none.
function describeMatch({ groups }, matchedWords) {
  const row = document.createElement("li");
  const add = (tag, textContent, className = "") =>
    row.append(Object.assign(document.createElement(tag), { textContent, className }));
  (groups.length > 1 ? groups.slice(1) : groups).forEach((group) => add("code", group ?? ""));
  matchedWords.forEach(({ node }) => partsOf(node).forEach((part) => part.classList.add("matched")));
  if (matchedWords.some(({ node }) => node.matches(".doubtful"))) add("span", "doubtful", "doubtful");
  if (matchedWords.length) {
    add("small", `page ${matchedWords[0].page}`);
    row.addEventListener("click", () => show(matchedWords.at(-1).node));
  }
  return row;
}

document.addEventListener("pointermove", (event) => {
  if (!event.target.closest("header")) choose(event.target.closest("[data-item]"));
});
for (const link of document.querySelectorAll("a[data-item]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    show(link);
  });
}
for (const button of document.querySelectorAll("[data-next]")) {
  const items = document.querySelectorAll(`rect.${button.dataset.next}`);
  let shown = 0;
  button.addEventListener("click", () => show(items[shown++ % items.length]));
}
patternBox.addEventListener("input", search);
multiline.addEventListener("change", search);
addEventListener("resize", fitTexts);
fitTexts();
