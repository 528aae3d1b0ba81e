// Sorting, filters, and tables that fit the screen.
const words = new Intl.Collator(undefined, { numeric: true });
const asNumber = (text) => Number(text.replaceAll(",", ""));
const byValue = (a, b) => asNumber(a) - asNumber(b) || words.compare(a, b);

// Whichever way a column is sorted, cells that lost seeds follow the whole ones, and cells without a number come last.
const tier = (cell) => (!("order" in cell.dataset) ? 2 : "partial" in cell.dataset ? 1 : 0);

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((upper, lower) => {
    const [a, b] = [upper, lower].map((row) => row.cells[heading.cellIndex]);
    const order = tier(a) === 2 ? byValue(a.textContent, b.textContent) : a.dataset.order - b.dataset.order;
    return tier(a) - tier(b) || direction * order;
  });
  body.append(...rows);
}
for (const heading of all("th")) heading.addEventListener("click", () => sortBy(heading));

// Where a row becomes a card, each cell shows its column's title.
const columns = new Map(all("table").map((table) => [table, all("th", table).map((th) => th.textContent)]));
for (const [table, titles] of columns) {
  for (const cell of all("td", table)) cell.dataset.title = titles[cell.cellIndex];
}

// A filter for each axis that has several values. It applies to every table with that column.
const chapters = all("[data-dataset]");
const axes = new Map([["Data", new Set(chapters.map((chapter) => chapter.dataset.dataset))]]);
for (const heading of all("th[data-axis]")) {
  const values = axes.get(heading.textContent) ?? new Set();
  for (const row of heading.closest("table").tBodies[0].rows) values.add(row.cells[heading.cellIndex].textContent);
  values.delete("–");
  axes.set(heading.textContent, values);
}
const choices = document.querySelector("#choices form");
const reset = choices.querySelector("[type=reset]");
const filters = new Map();
for (const [axis, values] of [...axes].filter(([, values]) => values.size > 1)) {
  const filter = make("details", { className: "filter" });
  filter.dataset.filter = axis;
  filter.append(make("summary", { textContent: `Filter: ${axis}` }));
  for (const value of [...values].sort(byValue)) {
    filter.appendChild(make("label")).append(make("input", { type: "checkbox", value }), ` ${value}`);
  }
  filter.addEventListener("change", layOut);
  reset.before(filter);
  filters.set(axis, filter);
}
reset.addEventListener("click", (event) => {
  event.preventDefault();
  for (const box of all("input", choices)) box.checked = false;
  layOut();
});

function applyFilters() {
  const chosen = new Map([...filters].map(([axis, filter]) => [axis, all(":checked", filter).map((box) => box.value)]));
  const fits = (axis, value) => !chosen.get(axis)?.length || chosen.get(axis).includes(value);
  reset.hidden = !choices.querySelector("input:checked");
  for (const chapter of chapters) chapter.hidden = !fits("Data", chapter.dataset.dataset);
  for (const [table, titles] of columns) {
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) row.hidden = !titles.every((title, index) => fits(title, row.cells[index].textContent));
    const hidden = rows.filter((row) => row.hidden).length;
    table.parentElement.previousElementSibling.textContent = hidden ? `The filters hide ${hidden} of ${rows.length} rows.` : "";
  }
}

// A table that is too wide is first set tighter, and then as cards. All are measured before any is changed, for speed.
function layOut() {
  applyFilters();
  const boxes = all(".rows").filter((box) => !box.closest("details:not([open])"));
  for (const box of boxes) box.classList.remove("tight", "cards");
  for (const form of ["tight", "cards"]) {
    for (const box of boxes.filter((box) => box.scrollWidth > box.clientWidth + 1)) box.classList.add(form);
  }
}
let width = innerWidth;
addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), layOut()));
for (const section of all("details.section")) section.addEventListener("toggle", layOut);
