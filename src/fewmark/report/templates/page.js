"use strict";

const FILTERED_FROM = 12;
const words = new Intl.Collator("en", { numeric: true });

// Blank cells sort last in both directions.
function sortBy(table, heading) {
  const rising = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const number = (text) => parseFloat(text.replaceAll(",", "").replace("−", "-").replace("inf", "Infinity"));
  const compare = heading.classList.contains("number") ? (a, b) => number(a) - number(b) : words.compare;
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  rows.sort(([a], [b]) => (a && b ? compare(a, b) * (rising ? 1 : -1) : !a - !b));
  table.tBodies[0].append(...rows.map(([, row]) => row));
}

function addFilter(block, table) {
  const rows = [...table.tBodies[0].rows];
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter" });
  const tally = document.createElement("output");
  box.setAttribute("aria-label", "Filter the rows shown");
  const filter = () => {
    const wanted = box.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
    tally.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  box.addEventListener("input", filter);
  tally.value = `${rows.length} rows`;
  block.querySelector(".about").append(tally, box);
}

for (const block of document.querySelectorAll(".table")) {
  const table = block.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(table, heading));
  if (table.tBodies[0].rows.length >= FILTERED_FROM) addFilter(block, table);
}

for (const figure of document.querySelectorAll(".shrinks")) {
  figure.querySelector(".drawing").addEventListener("click", () => figure.classList.toggle("enlarged"));
}

// Settings, versions and checksums belong on paper; folded tables can run to many pages.
addEventListener("beforeprint", () => {
  for (const facts of document.querySelectorAll("details:not(.table)")) facts.open = true;
});

// In a notebook's frame, a plain link to a section would load the notebook itself.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
