const closeUp = document.getElementById("close-up");
const doubtful = [...document.querySelectorAll("pre mark")];
let shown = -1;

// Marks a word in the picture and in the text, and enlarges its print.
function choose(element) {
  document.querySelectorAll(".chosen").forEach((other) => other.classList.remove("chosen"));
  closeUp.hidden = !element;
  if (!element) return [];
  const page = element.closest("section");
  const pair = [...page.querySelectorAll(`[data-word="${element.dataset.word}"]`)];
  pair.forEach((one) => one.classList.add("chosen"));

  const picture = page.querySelector("img");
  const canvas = closeUp.querySelector("canvas");
  const box = pair[0].getBBox();
  const pixels = picture.naturalWidth / page.querySelector("svg").viewBox.baseVal.width;
  const zoom = Math.min(canvas.width / (1.3 * box.width), canvas.height / (2 * box.height)) / pixels;
  const context = canvas.getContext("2d");
  context.reset();
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom, zoom);
  context.drawImage(picture, -(box.x + box.width / 2) * pixels, -(box.y + box.height / 2) * pixels);
  closeUp.querySelector("p").textContent = pair[0].textContent;
  return pair;
}

document.addEventListener("pointermove", (event) => {
  if (!event.target.closest("header")) choose(event.target.closest("[data-word]"));
});
document.getElementById("next").addEventListener("click", () => {
  shown = (shown + 1) % doubtful.length;
  choose(doubtful[shown]).forEach((one) => one.scrollIntoView({ block: "center", inline: "nearest" }));
});
