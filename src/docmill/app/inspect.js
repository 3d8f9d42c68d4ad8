// The close-up shows this many times the width and height of the word.
const WIDTH_MARGIN = 1.3;
const HEIGHT_MARGIN = 2;

const closeUp = document.getElementById("close-up");
const doubtful = [...document.querySelectorAll("pre mark")];
let current = -1;

// Marks a word in the image and in the text, and shows it enlarged.
function choose(element) {
  document.querySelectorAll(".chosen").forEach((other) => other.classList.remove("chosen"));
  closeUp.hidden = !element;
  if (!element) return [];
  const page = element.closest("section");
  const pair = [...page.querySelectorAll(`[data-word="${element.dataset.word}"]`)];
  pair.forEach((one) => one.classList.add("chosen"));

  const image = page.querySelector("img");
  const canvas = closeUp.querySelector("canvas");
  const box = pair[0].getBBox();
  const pixels = image.naturalWidth / page.querySelector("svg").viewBox.baseVal.width;
  const zoom = Math.min(canvas.width / (WIDTH_MARGIN * box.width), canvas.height / (HEIGHT_MARGIN * box.height)) / pixels;
  const context = canvas.getContext("2d");
  context.reset();
  context.translate(canvas.width / 2, canvas.height / 2);
  context.scale(zoom, zoom);
  context.drawImage(image, -(box.x + box.width / 2) * pixels, -(box.y + box.height / 2) * pixels);
  closeUp.querySelector("p").textContent = pair[0].textContent;
  return pair;
}

document.addEventListener("pointermove", (event) => {
  if (!event.target.closest("header")) choose(event.target.closest("[data-word]"));
});
document.getElementById("next").addEventListener("click", () => {
  current = (current + 1) % doubtful.length;
  choose(doubtful[current]).forEach((one) => one.scrollIntoView({ block: "center", inline: "nearest" }));
});
