// Tables that sort, filter and download, and one box that searches them all. A table's first rows are in the page
// as HTML; the others come packed in its `data-more-rows`.

const FILTERED_FROM = 12;
const ROWS_AT_ONCE = 200;
const MORE_ROWS = 1000;
const words = new Intl.Collator("en", { numeric: true });

const plainNumber = (text) => text.replaceAll(",", "").replace("−", "-");
const toNumber = (text) => parseFloat(plainNumber(text).replace("inf", "Infinity"));
const counted = (count) => `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}`;

async function unpack(packed) {
  if (!packed) return [];
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// A test of text, which must hold every word that was typed.
function holdsWords(typed) {
  const wanted = typed.toLowerCase().split(/\s+/);
  return (text) => wanted.every((word) => text.includes(word));
}

// A test of one cell: "<0.5", ">=10" and "=3" compare numbers, "=NB" wants the whole text, and the rest is words.
function cellTest(typed, isNumber) {
  const [, sign, rest] = typed.trim().match(/^([<>]?=?)\s*(.*)$/);
  const bound = toNumber(rest);
  if (sign && !rest) return () => true;
  if (sign && isNumber) {
    return (cell) => {
      const value = toNumber(cell);
      return (sign.includes("<") && value < bound) || (sign.includes(">") && value > bound) || (sign.includes("=") && value === bound);
    };
  }
  if (sign === "=") return (cell) => cell.toLowerCase() === rest.toLowerCase();
  const holds = holdsWords(typed);
  return (cell) => holds(cell.toLowerCase());
}

// Text that a spreadsheet would run as a formula gets an apostrophe, as in the result files.
function asField(cell, isNumber) {
  if (isNumber) return plainNumber(cell);
  const text = /^[=+\-@\t\r]./s.test(cell) ? `'${cell}` : cell;
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

class DataTable {
  constructor(block, moreRows) {
    this.block = block;
    this.table = block.querySelector("table");
    this.headings = [...this.table.tHead.rows[0].cells];
    const firstRows = [...this.table.tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent));
    this.rows = [...firstRows, ...moreRows].map((cells) => ({ cells, text: cells.join(" ").toLowerCase() }));
    this.matching = this.rows;
    this.shown = firstRows.length;
    this.columnBoxes = [];
    this.box = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows", oninput: () => this.filter() });
    this.tally = make("output");
    this.more = button("Show more rows", () => this.draw(this.shown + MORE_ROWS));
    block.querySelector(".unscripted")?.remove();
    block.append(make("p", { className: "tools" }, this.tally, this.more, button("Download TSV", () => this.download())));
    if (this.rows.length >= FILTERED_FROM) this.addFilters();
    for (const heading of this.headings) heading.onclick = () => this.sortBy(heading);
    this.count();
  }

  isNumber(column) {
    return this.headings[column].classList.contains("number");
  }

  addFilters() {
    this.columnBoxes = this.headings.map((heading, column) =>
      make("input", {
        size: 1,
        placeholder: this.isNumber(column) ? "< > =" : "",
        title: this.isNumber(column) ? "Such as <0.5, >=10 or =3" : "Part of the text, or = and the whole text",
        ariaLabel: `Filter by ${heading.textContent}`,
        oninput: () => this.filter(),
      }),
    );
    const row = make("tr", { className: "filters", hidden: true }, ...this.columnBoxes.map((box) => make("td", {}, box)));
    const toggle = button("Filter by column", () => {
      row.hidden = !row.hidden;
      toggle.ariaExpanded = !row.hidden;
      this.search(this.box.value);
    });
    toggle.ariaExpanded = false;
    this.table.tHead.append(row);
    this.block.querySelector(".about").append(toggle, this.box);
  }

  // Filter by these words alone.
  search(typed) {
    this.box.value = typed;
    for (const box of this.columnBoxes) box.value = "";
    this.filter();
  }

  filter() {
    const holds = holdsWords(this.box.value);
    this.matching = this.rows.filter((row) => holds(row.text));
    for (const [column, box] of this.columnBoxes.entries()) {
      const passes = cellTest(box.value, this.isNumber(column));
      if (box.value) this.matching = this.matching.filter((row) => passes(row.cells[column]));
    }
    this.draw(ROWS_AT_ONCE);
  }

  // Blank cells sort last in both directions.
  sortBy(heading) {
    const column = heading.cellIndex;
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.headings) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const compare = this.isNumber(column) ? (a, b) => toNumber(a) - toNumber(b) : words.compare;
    const order = (a, b) => (a && b ? compare(a, b) * direction : !a - !b);
    this.rows.sort((first, second) => order(first.cells[column], second.cells[column]));
    this.filter();
  }

  draw(most) {
    const cell = (text, column) => make("td", { className: this.headings[column].className }, text);
    const rows = this.matching.slice(0, most).map((row) => make("tr", {}, ...row.cells.map(cell)));
    this.table.tBodies[0].replaceChildren(...rows);
    this.shown = rows.length;
    this.count();
  }

  count() {
    const found = this.matching.length;
    const among = found < this.rows.length ? `${found.toLocaleString("en")} of ` : "";
    this.more.hidden = this.shown === found;
    const listed = this.more.hidden ? "" : `; the first ${this.shown.toLocaleString("en")} are listed`;
    this.tally.classList.toggle("partial", this.shown < this.rows.length);
    this.tally.value = among + counted(this.rows.length) + listed;
  }

  download() {
    const lines = this.matching.map((row) => row.cells.map((cell, column) => asField(cell, this.isNumber(column))));
    lines.unshift(this.headings.map((heading) => asField(heading.textContent, false)));
    const text = lines.map((fields) => `${fields.join("\t")}\n`).join("");
    save(`${this.block.dataset.name}.tsv`, new Blob([text], { type: "text/tab-separated-values" }));
  }
}

function addFinder(tables) {
  const answer = make("div", { ariaLive: "polite" });
  const box = make("input", { type: "search", placeholder: "A sample, marker or gene" });
  box.oninput = () => {
    const holds = holdsWords(box.value);
    const links = tables.flatMap((table) => {
      const found = table.rows.filter((row) => holds(row.text)).length;
      const show = () => {
        table.block.open = true;
        table.search(box.value);
      };
      const title = table.block.querySelector("summary").textContent;
      return found ? [make("a", { href: `#${table.block.id}`, onclick: show }, `${title} (${counted(found)})`)] : [];
    });
    answer.replaceChildren(...(!box.value.trim() ? [] : links.length ? links : ["No table holds that."]));
  };
  document.querySelector("header").append(make("div", { className: "finder" }, make("label", {}, "Find in every table", box), answer));
}

Promise.all(
  [...document.querySelectorAll(".table")].map(async (block) => new DataTable(block, await unpack(block.dataset.moreRows))),
).then(addFinder);
