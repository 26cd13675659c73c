// Draws each table from its JSON, a page of rows at a time, with sorting and searching.
"use strict";
const PAGE_ROWS = 15;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function shown(value) {
  if (typeof value !== "number") return value ?? "";
  return value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(2) : String(value);
}

function drawTable(box) {
  const { names, columns } = JSON.parse(box.querySelector("script").textContent);
  const numeric = columns.map((cells) => cells.some((cell) => typeof cell === "number"));
  const order = [...(columns[0] ?? []).keys()];
  const controls = add(box, "div", { hidden: order.length <= PAGE_ROWS });
  const search = add(controls, "input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const back = add(controls, "button", { textContent: "Previous" });
  const next = add(controls, "button", { textContent: "Next" });
  const position = add(controls, "span");
  const table = add(box, "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const cell = (row, tag, column, text) =>
    add(row, tag, { textContent: text, className: numeric[column] ? "number" : "" });

  function show(first) {
    const wanted = search.value.trim().toLowerCase();
    const matching = (test) =>
      order.filter((row) => columns.some((cells) => test(String(cells[row] ?? "").toLowerCase())));
    const rows = wanted
      ? [...new Set([...matching((text) => text === wanted), ...matching((text) => text.includes(wanted))])]
      : order;
    const last = Math.min(first + PAGE_ROWS, rows.length);
    body.replaceChildren();
    for (const row of rows.slice(first, last)) {
      const line = add(body, "tr");
      columns.forEach((cells, column) => cell(line, "td", column, shown(cells[row])));
    }
    position.textContent = rows.length ? `${first + 1} to ${last} of ${rows.length}` : "No match";
    Object.assign(back, { disabled: first === 0, onclick: () => show(first - PAGE_ROWS) });
    Object.assign(next, { disabled: last === rows.length, onclick: () => show(last) });
  }

  names.forEach((name, column) => {
    const title = cell(head, "th", column, name);
    const cells = columns[column];
    const compare = numeric[column] ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    title.onclick = () => {
      const sign = title.ariaSort === "ascending" ? -1 : 1;
      for (const other of head.children) other.ariaSort = null;
      title.ariaSort = sign > 0 ? "ascending" : "descending";
      order.sort((a, b) => (cells[a] === null) - (cells[b] === null) || sign * compare(cells[a], cells[b]));
      show(0);
    };
  });
  search.oninput = () => show(0);
  show(0);
}

document.querySelectorAll(".table").forEach(drawTable);
