// The lists of wordings, with their filters and pages.

import { $, button, element, tag } from "./dom.js";
import { call, showFault } from "./server.js";
import { opinion } from "./wording.js";

const PAGE = 50;
const FILTER_DELAY = 150;
const LISTS = {
  open: ["Waiting", "In the queue's order: the most frequent and least certain first."],
  disputed: ["To settle", "Reviewers disagree, or an answer's code is no longer billable. Your answer settles it."],
  unconfirmed: ["To confirm", "These answers are far from the candidates. They apply, but retraining leaves them out."],
  answered: ["Answered", "The latest first. Open one to correct it, or to give a second opinion."],
  skipped: ["Skipped", "You skipped these, and nobody has answered them."],
};

const filters = $("filters").elements;
let shown = { name: null, open: null };
let offset = 0;
let lastOpened = null;
let requests = 0;
let timer;

export async function loadList(name, open) {
  if (name !== shown.name) {
    $("filters").reset();
    [offset, lastOpened] = [0, null];
  }
  shown = { name, open };
  const request = ++requests;
  const { items, total } = await call(`list/${name}`, { ...filterValues(), offset, limit: PAGE });
  if (request !== requests) return;
  if (offset > 0 && !items.length) {
    offset = Math.max(0, PAGE * Math.floor((total - 1) / PAGE));
    return loadList(name, open);
  }
  [$("list-title").textContent, $("list-about").textContent] = LISTS[name];
  for (const each of ["code", "by", "since", "until"])
    filters[each].parentElement.hidden = name === "open" || (name === "skipped" && each === "code");
  $("wordings").replaceChildren(...items.map(wordingLine));
  const isFiltered = Object.values(filterValues()).some(Boolean);
  const range = `${(offset + 1).toLocaleString()} to ${(offset + items.length).toLocaleString()} of ${total.toLocaleString()}`;
  $("range").textContent = total ? range : isFiltered ? "Nothing matches." : "This list is empty.";
  $("previous-page").disabled = offset === 0;
  $("next-page").disabled = offset + PAGE >= total;
}

// Days are the reviewer's own; the store keeps UTC.
function filterValues() {
  const midnight = (day, daysLater) => {
    const time = new Date(`${day}T00:00`);
    time.setDate(time.getDate() + daysLater);
    return day && time.toISOString().replace(".000", "");
  };
  const { text, code, by, since, until } = filters;
  return {
    text: text.value,
    code: code.value,
    by: by.value,
    since: midnight(since.value, 0),
    until: midnight(until.value, 1),
  };
}

function wordingLine(wording, at) {
  const open = () => {
    lastOpened = at;
    shown.open(wording.id);
  };
  const text = element(
    "span",
    "",
    element("b", "", wording.text),
    " ",
    wording.seen > 0 && tag(`${wording.seen.toLocaleString()}×`),
  );
  if (wording.state === "outdated") text.append(" ", tag("Outdated", "warning"));
  else if (wording.unconfirmed) text.append(" ", tag("Not confirmed", "warning"));
  return element("li", "", button("wording", open, text, element("span", "", ...wording.answers.map(opinion))));
}

const lines = () => [...$("wordings").querySelectorAll("button")];

// Back from a wording, the place in the list is as it was.
export function focusList() {
  const line = lastOpened !== null && lines()[Math.min(lastOpened, lines().length - 1)];
  (line || filters.text).focus();
}

export function moveInList(step) {
  const at = lines().indexOf(document.activeElement) + step;
  (at < 0 ? filters.text : lines()[at])?.focus();
}

export function offerReviewers(names) {
  if (filters.by.length === names.length + 1) return;
  const chosen = filters.by.value;
  filters.by.replaceChildren(new Option("Anyone", ""), ...names.map((name) => new Option(name, name)));
  filters.by.value = chosen;
}

async function showPage(start) {
  offset = start;
  await loadList(shown.name, shown.open).catch(showFault);
  $("wordings").scrollTop = 0;
}

$("filters").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(() => showPage(0), FILTER_DELAY);
});
$("filters").addEventListener("submit", (event) => event.preventDefault());
$("previous-page").addEventListener("click", () => showPage(Math.max(0, offset - PAGE)));
$("next-page").addEventListener("click", () => showPage(offset + PAGE));
