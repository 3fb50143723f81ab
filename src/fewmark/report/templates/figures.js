// Figures that download, and that shrink to fit where they are wider than the screen.

const DOTS_AN_INCH = 300;
const LONGEST_SIDE = 8000; // browsers refuse a much larger canvas

// The figure as a file of its own, with the styles that it takes from the page.
function svgText(figure) {
  const drawn = figure.querySelector("svg");
  const { fontFamily, strokeLinejoin } = getComputedStyle(drawn);
  const copy = drawn.cloneNode(true);
  Object.assign(copy.style, { fontFamily, strokeLinejoin });
  return new XMLSerializer().serializeToString(copy);
}

async function pngOf(figure) {
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(svgText(figure))}` });
  await image.decode();
  const { width, height } = figure.querySelector("svg").viewBox.baseVal; // in points
  const scale = Math.min(DOTS_AN_INCH / 72, LONGEST_SIDE / Math.max(width, height));
  const canvas = make("canvas", { width: width * scale, height: height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

for (const figure of document.querySelectorAll("figure")) {
  const name = figure.id.replace("figure-", "");
  const drawing = figure.querySelector(".drawing");
  const hint = make("span", { className: "hint" }, "Scroll sideways for the rest.");
  const fit = button("Fit to screen", () => {
    fit.textContent = figure.classList.toggle("fitted") ? "Enlarge" : "Fit to screen";
  });
  const svg = button("Download SVG", () => save(`${name}.svg`, new Blob([svgText(figure)], { type: "image/svg+xml" })));
  const png = button("Download PNG", async () => save(`${name}.png`, await pngOf(figure)));
  const sideways = make("span", { className: "tools" }, hint, fit);
  figure.querySelector("figcaption").prepend(sideways);
  figure.querySelector("figcaption").append(make("span", { className: "tools" }, svg, png));
  const offerToFit = () => {
    hint.hidden = drawing.scrollWidth <= drawing.clientWidth + 1;
    sideways.hidden = hint.hidden && !figure.classList.contains("fitted");
  };
  // The offer changes the layout, which an observer may only do in the next frame.
  const observer = new ResizeObserver(() => requestAnimationFrame(offerToFit));
  observer.observe(drawing);
}
