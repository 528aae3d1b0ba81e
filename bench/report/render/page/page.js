// Terms, the marked variant, figures, the contents and printing.
function textsIn(elements) {
  return elements.flatMap((element) => {
    const [walker, nodes] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), []];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes;
  });
}

const meaning = document.getElementById("meaning");
// Links, since a button would not break with the text around it.
function explaining(className, text) {
  const button = make("a", { className, href: "#glossary", role: "button" });
  button.addEventListener("click", (event) => {
    event.preventDefault();
    event.stopPropagation();
    meaning.textContent = text;
    meaning.togglePopover(true);
    const [place, own] = [button, meaning].map((element) => element.getBoundingClientRect());
    const top = place.bottom + own.height + 8 < innerHeight ? place.bottom + 4 : place.top - own.height - 4;
    meaning.style.top = `${scrollY + top}px`;
    meaning.style.left = `${Math.max(8, Math.min(place.left, document.documentElement.clientWidth - own.width - 8))}px`;
  });
  return button;
}

// A term explains itself where it first stands in a part. Those that only a table's cells hold follow the caption.
const glossary = new Map(all("#glossary dt").map((entry) => [entry.textContent, entry]));
for (const part of all("[data-terms]")) {
  const rest = [];
  const terms = part.dataset.terms.split("|").filter((term) => glossary.has(term));
  for (const term of terms.sort((a, b) => b.length - a.length)) {
    const entry = glossary.get(term);
    const [button, pattern] = [explaining("term", entry.nextElementSibling.textContent), new RegExp(entry.dataset.pattern)];
    const node = textsIn(all(".prose", part)).find((own) => !own.parentElement.matches(".term") && pattern.test(own.data));
    if (node) {
      const [found, range] = [pattern.exec(node.data), new Range()];
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      range.surroundContents(button);
    } else rest.push(Object.assign(button, { textContent: term }));
  }
  if (rest.length && part.querySelector(".rows")) {
    part.querySelector(".actions").before(make("span", { className: "terms" }));
    part.querySelector(".terms").append("Also in this table: ", ...rest.flatMap((button) => [", ", button]).slice(1), ". ");
  }
}
for (const row of all("tr[data-note]")) {
  row.cells[0].append(Object.assign(explaining("star", row.dataset.note), { tabIndex: -1, ariaLabel: "Note" }));
}

const mark = document.getElementById("mark");
function namesInFindings(name) {
  const pattern = new RegExp(`(?<![\\w-])${name.replace(/[^\w\s]/g, "\\$&")}(?![\\w-])`, "g");
  return textsIn(all(".findings")).flatMap((node) =>
    [...node.data.matchAll(pattern)].map(({ index }) => {
      return new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + name.length });
    }),
  );
}
function markVariant() {
  for (const each of all("[data-variant]")) each.classList.toggle("marked", each.dataset.variant === mark.value);
  for (const picture of all(".picture")) {
    const lines = JSON.parse(picture.dataset.marks)[mark.value] ?? [];
    for (const path of all("path", picture)) path.setAttribute("d", lines.map((line) => `M${line.join("L")}h0`).join(""));
  }
  CSS.highlights?.set("marked", new Highlight(...(mark.value ? namesInFindings(mark.selectedOptions[0].text) : [])));
}
mark.addEventListener("change", markVariant);
for (const row of all("tr[data-variant]")) {
  row.cells[columns.get(row.closest("table")).indexOf("Variant")]?.addEventListener("click", () => {
    mark.value = mark.value === row.dataset.variant ? "" : row.dataset.variant;
    markVariant();
  });
}

function openMenus() {
  for (const menu of all("aside > details")) menu.open = !narrow.matches;
}
narrow.addEventListener("change", openMenus);
for (const link of all("nav a")) {
  link.addEventListener("click", () => {
    const target = document.querySelector(link.hash);
    if (target.closest("[hidden]")) reset.click();
    target.open = true;
    openMenus();
  });
}

// At a whole multiple of its size, so that every pixel of a sample is as large as the next.
const dialog = document.querySelector("dialog");
for (const picture of all("main .picture")) {
  picture.closest("figure").querySelector("[data-enlarge]").addEventListener("click", () => picture.click());
  picture.addEventListener("click", () => {
    const copy = make("span", { className: "picture" });
    copy.dataset.marks = picture.dataset.marks;
    copy.append(...[...picture.children].map((child) => child.cloneNode(true)));
    copy.style.width = `${(narrow.matches ? 1 : 2) * picture.querySelector("img").getAttribute("width")}px`;
    dialog.querySelector("div").replaceChildren(copy);
    dialog.showModal();
  });
}

// The page holds a figure once, in the smallest lossless format.
for (const link of all("a[data-picture]")) {
  link.addEventListener("click", () => {
    const image = link.closest("figure").querySelector("img");
    const canvas = make("canvas", { width: image.naturalWidth, height: image.naturalHeight });
    canvas.getContext("2d").drawImage(image, 0, 0);
    link.href = canvas.toDataURL();
  });
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = all("main details:not([open], .repeated)");
  for (const each of closed) each.open = true;
});
addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));

openMenus();
layOut();
