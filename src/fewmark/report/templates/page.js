// What the other scripts share, links within the page, and printing.

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function button(text, onclick) {
  return make("button", { type: "button", className: "tool", onclick }, text);
}

function save(name, blob) {
  make("a", { href: URL.createObjectURL(blob), download: name }).click();
}

// In a notebook's frame, a plain link to a section would load the notebook itself.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || location.protocol !== "about:") return;
  event.preventDefault();
  location.hash = link.hash;
});

// Settings, versions and checksums belong on paper; folded tables can run to many pages.
addEventListener("beforeprint", () => {
  for (const facts of document.querySelectorAll("details:not(.table)")) facts.open = true;
});
