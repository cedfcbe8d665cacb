// The address holds the reader's choices, as #model=ridge&symbol=IBM. Everything on the page follows from it.
const root = document.documentElement;
const everyOne = (selector) => [...document.querySelectorAll(selector)];
const { choices, ...packed } = JSON.parse(document.getElementById("page-data").textContent);
const inAddress = () => new URLSearchParams(location.hash.slice(1));
let charts = [];
let tables = {};

// By choice, the place of the chosen option. The first stands in for one that this page does not have.
const chosen = () =>
  Object.fromEntries(Object.entries(choices).map(([choice, options]) => [choice, Math.max(options.indexOf(inAddress().get(choice)), 0)]));

function choose(choice, option, how = "pushState") {
  const address = inAddress();
  address.set(choice, option);
  if (option !== choices[choice][chosen()[choice]]) history[how](null, "", `${location.href.split("#")[0]}#${address}`);
  follow();
}

// A table that is too wide for the screen or the paper becomes a card for each row, and so loses no column.
function fitTables() {
  const boxes = everyOne(".fits");
  for (const box of boxes) box.classList.remove("cards");
  for (const box of boxes.filter((box) => box.scrollWidth > box.clientWidth)) {
    const headings = [...box.querySelectorAll("thead th")].map((heading) => heading.textContent);
    for (const cell of box.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
    box.classList.add("cards");
  }
}

// In a table of models each row begins with one's name. The chosen model's rows are in bold, or are the only ones.
function fillTable(box, rows, model) {
  const [body, alone] = [box.querySelector("tbody"), box.classList.contains("one-model")];
  body.replaceChildren();
  for (const cells of rows.filter(([name]) => !alone || name === model)) {
    const row = body.insertRow();
    row.classList.toggle("strong", !alone && cells[0] === model);
    for (const cell of cells.slice(alone ? 1 : 0)) row.insertCell().textContent = cell;
  }
}

// One chart at a time, nearest first, with a pause after those in view, so that the page answers while the rest are drawn.
let nextDrawing;
function drawCharts() {
  clearTimeout(nextDrawing);
  const distance = ({ element }) => Math.abs(element.getBoundingClientRect().top - innerHeight / 3);
  const [nearest, next] = charts.filter((chart) => chart.needsDrawing).sort((one, other) => distance(one) - distance(other));
  root.ariaBusy = String(nearest !== undefined);
  if (!nearest) return;
  nextDrawing = setTimeout(drawCharts, next && distance(nearest) < innerHeight && distance(next) >= innerHeight ? 300 : 10);
  nearest.draw();
}

function follow() {
  const places = chosen();
  for (const [choice, place] of Object.entries(places)) {
    for (const part of everyOne(`[data-${choice}]`)) part.hidden = part.dataset[choice] !== String(place);
    for (const control of everyOne(`[data-choice=${choice}]`)) control.value = choices[choice][place];
    for (const name of everyOne(`[data-chosen=${choice}]`)) name.textContent = choices[choice][place];
  }
  for (const message of everyOne(".no-match")) message.hidden = true;
  const model = choices.model?.[places.model];
  for (const chart of charts) chart.choose(places, model);
  for (const [key, { choice, rows }] of Object.entries(tables)) {
    for (const box of everyOne(`[data-rows=${key}]`)) fillTable(box, rows[places[choice]], model);
  }
  fitTables();
  if (charts.length) drawCharts();
}

function search(input, typing) {
  const [options, wanted] = [choices[input.dataset.choice], input.value.trim().toLowerCase()];
  const matches = options.filter((option) => option.toLowerCase().includes(wanted));
  const first = (test) => matches.find((option) => test(option.toLowerCase()));
  const exact = options.find((option) => option === input.value) ?? first((option) => option === wanted);
  const best = exact ?? first((option) => option.startsWith(wanted)) ?? matches[0];
  input.parentElement.querySelector(".no-match").hidden = matches.length > 0;
  if (!wanted || (typing ? exact : best) === undefined) return;
  // "A" on the way to "AAPL" is shown, but Back does not stop at it.
  choose(input.dataset.choice, best, input.hasChosen ? "replaceState" : "pushState");
  input.hasChosen = typing;
}

// Shows the meaning of the term under the pointer. On a card, a cell stands for its column's heading.
function explain(target) {
  const [cell, marked] = [target.closest(".cards td"), target.closest("dfn")];
  const term = marked ?? cell?.closest("table").tHead.rows[0].cells[cell.cellIndex].querySelector("dfn");
  const tip = document.getElementById("tip");
  const meaning = term && document.getElementById(`term-${term.dataset.term}`);
  tip.hidden = !meaning;
  if (!meaning) return;
  tip.textContent = meaning.textContent;
  const box = (marked ?? cell).getBoundingClientRect();
  tip.style.left = `${Math.max(Math.min(box.left, root.clientWidth - tip.offsetWidth - 8), 8)}px`;
  tip.style.top = `${scrollY + (box.bottom + tip.offsetHeight + 12 > innerHeight ? box.top - tip.offsetHeight - 6 : box.bottom + 6)}px`;
}

function redraw() {
  for (const { element } of charts) element.classList.add("stale");
  follow();
}

function printing(starts) {
  root.classList.toggle("printing", starts);
  for (const part of everyOne(starts ? "details:not([open]):not(.long)" : "details.opened")) {
    part.open = starts;
    part.classList.toggle("opened", starts);
  }
  redraw();
  for (const chart of charts) if (starts && chart.needsDrawing) chart.draw();
}

addEventListener("input", ({ target }) => target.list && search(target, true));
addEventListener("change", ({ target }) => (target.list ? search(target, false) : choose(target.dataset.choice, target.value)));
addEventListener("focusin", ({ target }) => {
  explain(target);
  // The browser suggests only what matches the box's text, so the box starts empty.
  if (target.list) Object.assign(target, { placeholder: target.value, value: "", hasChosen: false });
});
addEventListener("focusout", ({ target }) => target.list && follow());
addEventListener("mouseover", ({ target }) => explain(target));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  // Following the link would take the choices out of the address.
  event.preventDefault();
  if (link.dataset.chooses) choose(link.dataset.chooses, link.dataset.option);
  document.getElementById(link.hash.slice(1)).scrollIntoView();
});
addEventListener("toggle", fitTables, true);
addEventListener("hashchange", follow);
addEventListener("pageshow", follow);
let width = innerWidth;
addEventListener("resize", () => width !== innerWidth && ((width = innerWidth), follow()));
addEventListener("beforeprint", () => printing(true));
addEventListener("afterprint", () => printing(false));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

follow();
unpackPage(packed).then(({ content, read }) => {
  tables = read(content.tables);
  charts = Object.entries(content.charts).map(([id, spec]) => new Chart(document.getElementById(id), spec, read));
  root.ariaBusy = String(charts.length > 0);
  follow();
});
