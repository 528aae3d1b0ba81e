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

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const narrow = matchMedia("(max-width: 62rem)");
for (const heading of all("th")) heading.addEventListener("click", () => sortBy(heading));

// Where a row becomes a card, each cell shows its column's title.
const columns = new Map(all("table").map((table) => [table, all("th", table).map((th) => th.textContent)]));
for (const [table, titles] of columns) {
  for (const cell of all("td", table)) cell.dataset.title = titles[cell.cellIndex];
}

const mark = document.getElementById("mark");
function markVariant() {
  for (const row of all("tr[data-variant]")) row.classList.toggle("marked", row.dataset.variant === mark.value);
  for (const picture of all(".picture")) {
    const lines = JSON.parse(picture.dataset.marks)[mark.value] ?? [];
    picture.querySelector("path").setAttribute("d", lines.map((line) => `M${line.join("L")}h0`).join(""));
  }
}
mark.addEventListener("change", markVariant);
for (const row of all("tr[data-variant]")) {
  row.cells[0].addEventListener("click", () => {
    mark.value = mark.value === row.dataset.variant ? "" : row.dataset.variant;
    markVariant();
  });
}

// A filter for each axis that has several values. It applies to every table with that column.
const axes = new Map();
for (const heading of all("th[data-axis]")) {
  const values = axes.get(heading.textContent) ?? new Set();
  for (const row of heading.closest("table").tBodies[0].rows) values.add(row.cells[heading.cellIndex].textContent);
  values.delete("–");
  axes.set(heading.textContent, values);
}
const filters = new Map();
for (const [axis, values] of [...axes].filter(([, values]) => values.size > 1)) {
  const [label, select] = ["label", "select"].map((tag) => document.createElement(tag));
  const order = (a, b) => a - b || words.compare(a, b);
  select.append(new Option("all", ""), ...[...values].sort(order).map((value) => new Option(value)));
  select.dataset.filter = axis;
  label.append(`Only ${axis} `, select);
  mark.form.append(label);
  select.addEventListener("change", layOut);
  filters.set(axis, select);
}

function layOut() {
  for (const [table, titles] of columns) {
    const [box, rows] = [table.parentElement, [...table.tBodies[0].rows]];
    const misfits = (cell) => ![undefined, "", cell.textContent].includes(filters.get(titles[cell.cellIndex])?.value);
    for (const row of rows) row.hidden = [...row.cells].some(misfits);
    box.classList.remove("cards");
    const overflows = box.checkVisibility() && box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("cards", overflows && narrow.matches);
    const hidden = rows.filter((row) => row.hidden).length;
    box.previousElementSibling.textContent =
      (hidden ? `The filters hide ${hidden} of ${rows.length} rows. ` : "") +
      (overflows && !narrow.matches ? "The table scrolls sideways →" : "");
  }
}
let width = innerWidth;
addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), layOut()));
for (const section of all("details.section")) section.addEventListener("toggle", layOut);

function openMenus() {
  for (const menu of all("aside details")) menu.open = !narrow.matches;
}
narrow.addEventListener("change", openMenus);
for (const link of all("nav a")) {
  link.addEventListener("click", () => {
    document.querySelector(link.hash).open = true;
    openMenus();
  });
}

const dialog = document.querySelector("dialog");
for (const picture of all("main .picture")) {
  picture.addEventListener("click", () => {
    const copy = document.createElement("span");
    Object.assign(copy, { className: "picture" }).dataset.marks = picture.dataset.marks;
    copy.append(...[...picture.children].map((child) => child.cloneNode(true)));
    copy.style.width = `${(narrow.matches ? 1 : 2) * picture.querySelector("img").naturalWidth}px`;
    dialog.querySelector("div").replaceChildren(copy);
    dialog.showModal();
  });
}

// The page holds a figure once, in the smallest lossless format.
for (const link of all("a[data-picture]")) {
  link.addEventListener("click", () => {
    const [image, canvas] = [link.closest("figure").querySelector("img"), document.createElement("canvas")];
    Object.assign(canvas, { width: image.naturalWidth, height: image.naturalHeight });
    canvas.getContext("2d").drawImage(image, 0, 0);
    link.href = canvas.toDataURL();
  });
}

let closed = [];
addEventListener("beforeprint", () => (closed = all("details.section:not([open])")).forEach((d) => (d.open = true)));
addEventListener("afterprint", () => closed.forEach((section) => (section.open = false)));

openMenus();
layOut();
