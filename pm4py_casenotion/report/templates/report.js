// Clicking a column heading sorts its table; clicking it again reverses the order.
const collator = new Intl.Collator(undefined, { numeric: true });
const parseSortKey = (cell) => Number(cell.dataset.number.replace("inf", "Infinity"));

function compareCells(first, second, direction) {
  // Empty cells sort last in both directions.
  if (!first.textContent || !second.textContent) return !first.textContent - !second.textContent;
  if (first.dataset.number && second.dataset.number) {
    return direction * (parseSortKey(first) - parseSortKey(second));
  }
  return direction * collator.compare(first.textContent, second.textContent);
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (!heading) return;
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const cell of heading.parentNode.cells) cell.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const columnIndex = heading.cellIndex;
  const rows = [...body.rows].sort((first, second) =>
    compareCells(first.cells[columnIndex], second.cells[columnIndex], direction),
  );
  body.append(...rows);
});
