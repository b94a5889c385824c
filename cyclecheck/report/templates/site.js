const [filter, state, shown, table] = ["filter", "status", "shown", "series"].map(id => document.getElementById(id));
const rows = [...table.tBodies[0].rows], headers = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator("en", {numeric: true});
let sort = "";  // a header's key, after a minus sign if the largest comes first

function show() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = `${row.dataset.status} ${row.dataset.test} ${row.cells[1].textContent}`.toLowerCase();
    row.hidden = !(words.every(word => text.includes(word)) && ["", row.dataset.status].includes(state.value));
  }
  shown.textContent = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;

  const falling = sort.startsWith("-"), header = headers.find(each => each.dataset.key === sort.slice(+falling));
  const compare = (a, b) => "value" in a.dataset
    ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  const column = header?.cellIndex ?? 0;
  headers.forEach(each => each.removeAttribute("aria-sort"));
  header?.setAttribute("aria-sort", falling ? "descending" : "ascending");
  table.tBodies[0].append(...[...rows].sort((a, b) => (falling ? -1 : 1) * compare(a.cells[column], b.cells[column])));
}

// The view is kept in the fragment, which needs no server.
function save() {
  const view = Object.entries({filter: filter.value, status: state.value, sort}).filter(([, value]) => value);
  history.replaceState(null, "", view.length ? `#${new URLSearchParams(view)}` : location.href.split("#")[0]);
  show();
}

function restore() {
  const view = new URLSearchParams(location.hash.slice(1));
  [filter.value, state.value, sort] = ["filter", "status", "sort"].map(name => view.get(name) ?? "");
  if (state.selectedIndex < 0) state.value = "";
  show();
}

for (const control of [filter, state]) control.addEventListener("input", save);
for (const button of table.querySelectorAll("button")) button.onclick = () => {
  const {cellIndex, dataset: {key}} = button.parentNode;
  const [first, second] = cellIndex > 1 ? [`-${key}`, key] : [key, `-${key}`];  // figures start with the largest
  sort = sort === first ? second : first;
  save();
};
addEventListener("hashchange", restore);
restore();

// A night that never ran cannot redraw the page, so only the reader's clock can tell.
const stale = document.getElementById("stale");
const days = Math.round((Date.now() - Date.parse(stale.dataset.started)) / 864e5);
stale.hidden = days < 2;
stale.textContent = `The newest run on this page is ${days} days old. Check that the nightly job still runs.`;

// A reader who comes back, by the browser's button or by a link to "#back", finds all as it was.
const folds = [...document.querySelectorAll("details")];
addEventListener("pagehide", () => {
  const place = {view: location.hash, y: scrollY, open: folds.map(fold => fold.open)};
  sessionStorage.setItem(location.pathname, JSON.stringify(place));
});
const left = JSON.parse(sessionStorage.getItem(location.pathname));
const byLink = location.hash === "#back", byButton = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
if (left && (byLink || byButton)) {
  history.replaceState(null, "", left.view || location.href.split("#")[0]);
  restore();
  folds.forEach((fold, at) => fold.open = left.open[at]);
  scrollTo(0, left.y);
}
