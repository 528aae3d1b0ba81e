const words = new Intl.Collator(undefined, { numeric: true });

// Whichever way a column is sorted, cells that lost seeds follow the whole ones, and cells without a number come last.
const tier = (cell) => (!("order" in cell.dataset) ? 2 : "partial" in cell.dataset ? 1 : 0);

function sortBy(heading) {
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((upper, lower) => {
    const [a, b] = [upper, lower].map((row) => row.cells[heading.cellIndex]);
    const order = tier(a) === 2 ? words.compare(a.textContent, b.textContent) : a.dataset.order - b.dataset.order;
    return tier(a) - tier(b) || direction * order;
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));

for (const image of document.images) {
  const zoom = () => image.classList.toggle("full");
  image.addEventListener("click", zoom);
  image.addEventListener("keydown", (event) => event.key === "Enter" && zoom());
}
