// Added to the end of a report by test_firefox.py. It uses the page as a reader would, and prints what it saw.
(async () => {
  const until = async (found) => {
    while (!found()) await new Promise((done) => setTimeout(done, 10));
    return found();
  };
  const type = (box, text) => {
    box.value = text;
    box.dispatchEvent(new Event("input"));
  };
  const named = (within, tag, text) => [...within.querySelectorAll(tag)].find((one) => one.textContent.includes(text));
  const seen = { saved: {} };
  save = (name, blob) => (seen.saved[name] = blob.size);
  try {
    type(await until(() => document.querySelector(".finder input")), SAMPLE);
    named(document, ".finder a", "Held-out predictions").click();
    const table = await until(() => document.querySelector(".table:target"));
    const cells = (heading) => [...table.querySelectorAll("tbody tr")].map((row) => row.cells[named(table, "th", heading).cellIndex].textContent);
    seen.found = cells("Sample");
    type(table.querySelector("input"), "");
    named(table, "th", "Confidence").click();
    seen.lowest = cells("Confidence")[0];
    named(table, "button", "Download TSV").click();
    for (const kind of ["SVG", "PNG"]) named(document.querySelector("#figure-roc"), "button", kind).click();
    await until(() => seen.saved["roc.png"]);
    named(document, "nav a", "Methods").click();
    await until(() => location.hash === "#methods");
    seen.focus = document.activeElement.id;
    seen.spill = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  } catch (error) {
    seen.error = String(error);
  }
  dump(`SEEN ${JSON.stringify(seen)}\n`);
})();
