// Search, sliders, sorting and pages. Items reach the page only as textContent.
const PAGE_ROWS = 25;
const { columns, rankedBy, figures } = JSON.parse(document.getElementById("data").textContent);
const [sides, measures] = [Object.keys(columns).slice(0, 2), Object.keys(columns).slice(2)];
for (const name of measures) columns[name] = columns[name].map(Number);

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en").format;
const precise = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;
const folded = (text) => text.normalize("NFKC").toLowerCase();
const everyRule = columns.lift.map((_, row) => row);
const searchable = Object.fromEntries(sides.map((side) => [side, columns[side].map((items) => items.map(folded))]));
const sliders = [byId("confidence"), byId("lift")];
const view = { rows: everyRule, column: rankedBy, descending: rankedBy !== "p_value", page: 0 };

// A word matches any item that contains it. In quotes, it matches that item alone.
function searchTerms() {
  const terms = folded(byId("search").value).match(/\s*"[^"]*"\s*(?=,|$)|[^,]+/g) ?? [];
  return terms.map((term) => term.trim()).filter(Boolean).map((term) => {
    const quoted = term.match(/^"(.*)"$/)?.[1];
    return (item) => item.includes(term) || item === quoted;
  });
}

function matchingRules() {
  const terms = searchTerms();
  const searched = byId("side").value ? [byId("side").value] : sides;
  const floors = sliders.map((slider) => [columns[slider.id], Number(slider.value)]);
  return everyRule.filter(
    (row) =>
      floors.every(([values, floor]) => values[row] >= floor) &&
      terms.every((matches) => searched.some((side) => searchable[side][row].some(matches))),
  );
}

// A trace with only the points that belong to one of the shown rules.
function narrowed(trace, shown) {
  const kept = trace.customdata.map((rows) => rows.some((row) => shown.has(row)));
  const narrow = (part) =>
    Object.fromEntries(
      Object.entries(part).map(([key, value]) => [key, Array.isArray(value) ? value.filter((_, i) => kept[i]) : value]),
    );
  return { ...narrow(trace), marker: narrow(trace.marker) };
}

function drawFigures() {
  const shown = new Set(view.rows);
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
  for (const [id, figure] of Object.entries(figures)) {
    const data = figure.data.map((trace) => narrowed(trace, shown));
    const empty = { text: "No rule here passes the filters", showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 0.5 };
    const annotations = data[0].x.length ? [] : [empty];
    Plotly.react(id, data, { ...structuredClone(figure.layout), annotations, uirevision: id }, config);
  }
}

function numberText(name, value) {
  if (!Number.isFinite(value)) return value < 0 ? "-∞" : "∞";
  if (name === "count" || Math.abs(value) >= 1000) return whole(Math.round(value));
  if (name === "support" || name === "confidence") return `${precise(100 * value)}%`;
  return value && Math.abs(value) < 1e-4 ? value.toExponential(2) : precise(value);
}

function ruleRow(row) {
  const line = document.createElement("tr");
  for (const side of sides) {
    const chips = columns[side][row].map((item) =>
      Object.assign(document.createElement("span"), { className: "item", textContent: item }),
    );
    Object.assign(line.insertCell(), { className: "text" }).append(...chips.flatMap((chip) => [chip, " "]));
  }
  for (const name of measures) {
    const cell = line.insertCell();
    cell.dataset.name = name;
    cell.textContent = numberText(name, columns[name][row]);
  }
  return line;
}

function drawTable() {
  const values = columns[view.column];
  const alphabet = new Intl.Collator("en", { numeric: true });
  const compare = sides.includes(view.column)
    ? (a, b) => alphabet.compare(values[a].join(), values[b].join())
    : (a, b) => (values[a] > values[b]) - (values[a] < values[b]);
  const sorted = [...view.rows].sort((a, b) => (view.descending ? compare(b, a) : compare(a, b)));
  const [first, last] = [view.page * PAGE_ROWS, Math.min(sorted.length, (view.page + 1) * PAGE_ROWS)];
  byId("rules").tBodies[0].replaceChildren(...sorted.slice(first, last).map(ruleRow));
  byId("place").textContent = last ? `${whole(first + 1)} to ${whole(last)} of ${whole(sorted.length)}` : "No rule passes the filters";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === sorted.length;
  for (const heading of byId("rules").tHead.rows[0].cells) {
    const order = view.descending ? "descending" : "ascending";
    heading.ariaSort = heading.dataset.column === view.column ? order : null;
  }
}

let pendingFrame;
function applyFilters() {
  Object.assign(view, { rows: matchingRules(), page: 0 });
  for (const slider of sliders) {
    const text = slider.id === "confidence" ? `${Math.round(100 * slider.value)}%` : Number(slider.value).toFixed(2);
    document.querySelector(`output[for=${slider.id}]`).value = text;
  }
  byId("matches").textContent = `${whole(view.rows.length)} of ${whole(everyRule.length)} rules`;
  drawTable();
  cancelAnimationFrame(pendingFrame); // a dragged slider fires faster than the figures draw
  pendingFrame = requestAnimationFrame(drawFigures);
}

function changeTable(change) {
  Object.assign(view, change);
  drawTable();
}

function stepAtOrBelow(value) {
  const nearest = Math.round(100 * value);
  return (nearest / 100 <= value ? nearest : nearest - 1) / 100;
}

for (const slider of sliders) {
  slider.min = stepAtOrBelow(Math.min(...columns[slider.id]));
  slider.max = stepAtOrBelow(Math.max(...columns[slider.id]));
  slider.value = slider.min;
}
for (const heading of byId("rules").tHead.rows[0].cells) {
  const { column } = heading.dataset;
  heading.onclick = () =>
    changeTable({ column, page: 0, descending: column === view.column ? !view.descending : measures.includes(column) });
}
byId("previous").onclick = () => changeTable({ page: view.page - 1 });
byId("next").onclick = () => changeTable({ page: view.page + 1 });
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();

applyFilters();
cancelAnimationFrame(pendingFrame);
drawFigures();
const frame = byId("network").parentElement; // on a phone the network is wider than the screen
frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
byId("network").on("plotly_click", ({ points: [point] }) => {
  if (point.id === undefined) return;
  byId("search").value = point.id.startsWith('"') ? point.id : `"${point.id}"`;
  applyFilters();
});
