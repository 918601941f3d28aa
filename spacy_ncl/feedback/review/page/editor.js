// Choosing an answer for the wording on the screen. Nothing here changes the store.

import { drawAnswer } from "./answer.js";
import { choicesFor, drawChoices, highlight } from "./choices.js";
import { CodeCache } from "./codes.js";
import { drawDetails } from "./details.js";
import { $, onClick } from "./dom.js";
import { Draft } from "./draft.js";
import { call, isBusy } from "./server.js";
import { drawWording } from "./wording.js";

const SEARCH_DELAY = 80;
const ADDING_NOTES = ["use_additional_code", "code_also"];

export const editor = { item: null, codes: null, draft: new Draft(), isTouched: false };
// The wording's own rows, the rows on the screen, and which of those is selected.
let choices = [];
let rows = [];
let position = -1;
// Earlier drafts, one for each code that was followed.
let trail = [];
let searchTimer;
// The entry for which the rows were found. Null while they lag behind it.
let searchedFor = "";
// The draft as it was before several codes were typed at once, so that typing on replaces them all.
let beforeSeveral = null;

export const entry = () => $("entry").value.trim();
export const say = (problem) => ($("problem").textContent = problem ?? "");

export function showItem(item, undone = null) {
  editor.item = item;
  if (!item) return;
  editor.codes = new CodeCache(item.id);
  choices = choicesFor(item, undone);
  drawWording(item);
  $("failure").textContent = "";
  reset();
  if (undone) editor.draft.select(null);
  draw();
  $("work").scrollTop = 0;
}

// Enter alone only accepts what the linker gave, or an answer that waits for confirmation.
function reset() {
  const { item } = editor;
  Object.assign(editor, { draft: new Draft(), isTouched: false });
  [trail, beforeSeveral] = [[], null];
  clearSearch();
  const isLinkers = !item.answers.length && !item.doubts.includes("abstained") && item.candidates.length > 0;
  if (isLinkers) put(choices[0]);
  else if (item.unconfirmed && item.state === "answered") editor.draft.load(item.answers[0]);
}

function clearSearch() {
  clearTimeout(searchTimer);
  $("entry").value = "";
  showRows("", choices);
}

function showRows(text, found, problem = null) {
  [searchedFor, rows, position] = [text, found, -1];
  drawChoices(rows, (row) => change(() => put(row)));
  say(problem);
}

function put(row) {
  position = rows.indexOf(row);
  if (row.answer && editor.draft.active === 0) editor.draft.load(row.answer);
  else editor.draft.select(row);
}

// The entry keeps the focus, with its text marked, so that the next key starts afresh.
function change(edit) {
  if (isBusy()) return;
  [editor.isTouched, beforeSeveral] = [true, null];
  edit();
  say("");
  draw();
  $("entry").focus({ preventScroll: true });
  $("entry").select();
}

// Details

export function draw() {
  const { draft, item, codes } = editor;
  fetchMissing();
  const [first, selected] = [codes.get(draft.first), codes.get(draft.selected)];
  if (selected) draft.selected.billable = selected.billable;
  if (first?.additional) draft.takeCompanions(first.additional);
  const isSelected = (row) => Boolean(draft.selected) && row?.code === draft.selected.code;
  if (!isSelected(rows[position])) position = rows.findIndex(isSelected);
  highlight(position);
  drawAnswer(draft, item, givenAssertion(), slotActions);
  const isLoading = Boolean(draft.selected && !selected);
  $("details").setAttribute("aria-busy", isLoading);
  if (!isLoading)
    drawDetails(selected, { pick, follow, back: trail.length > 0 && back, backTo: trail.at(-1)?.selected.code });
}

function fetchMissing() {
  const { draft, item, codes } = editor;
  for (const choice of [draft.first, draft.selected].filter((each) => each && !codes.get(each))) {
    codes.fetch(choice).then(
      () => item === editor.item && draw(),
      (error) => say(error.message),
    );
  }
}

export const givenAssertion = () => editor.codes.get(editor.draft.first)?.assertion ?? editor.item.assertion;

const pick = (sibling) => change(() => editor.draft.select(sibling));

// A code in an instruction joins the answer. Any other takes the place of the selected one.
function follow({ code, title, billable }, kindOfNote) {
  change(() => {
    const { draft } = editor;
    trail.push(draft.copy());
    if (draft.selected.billable && kindOfNote === "code_first") draft.addSlot({ atFront: true });
    else if (draft.selected.billable && ADDING_NOTES.includes(kindOfNote)) draft.addSlot();
    draft.select({ code, title, billable });
  });
}

const slotActions = {
  activate: (at) => change(() => (editor.draft.active = at)),
  remove: (at) => change(() => editor.draft.remove(at)),
  makeFirst: (at) => change(() => editor.draft.makeFirst(at)),
};

// Searching

// Only a row's number, or codes that are typed in full, select anything. A near miss never does.
export async function search() {
  clearTimeout(searchTimer);
  const [text, { item }] = [entry(), editor];
  if (text === searchedFor) return;
  if (/^\d?$/.test(text)) {
    showRows(text, choices);
    const row = text && choices.find((each) => each.key === text);
    if (row) put(row);
    return draw();
  }
  const found = await call("search", { text });
  if (text !== entry() || item !== editor.item || text === searchedFor) return;
  showRows(text, found.results, found.problem ?? (found.results.length ? null : "Nothing matches."));
  if (found.exact) putTyped(found.results);
  draw();
}

function putTyped([first, ...others]) {
  if (others.length) beforeSeveral = editor.draft.copy();
  editor.draft.select(first);
  for (const choice of others) {
    editor.draft.addSlot();
    editor.draft.select(choice);
  }
}

function onInput() {
  Object.assign(editor, { draft: beforeSeveral ?? editor.draft, isTouched: true });
  editor.draft.select(null);
  [searchedFor, beforeSeveral] = [null, null];
  clearTimeout(searchTimer);
  if (/^\d?$/.test(entry())) return search();
  searchTimer = setTimeout(() => search().catch((error) => say(error.message)), SEARCH_DELAY);
  draw();
}

// Keys

export async function move(step) {
  await search();
  if (!rows.length) return;
  change(() => put(rows[Math.max(0, Math.min(rows.length - 1, position + step))]));
  $(`row-${position}`)?.scrollIntoView({ block: "nearest" });
}

export async function nextSibling(axes, step) {
  const { draft } = editor;
  const { siblings, code } = await editor.codes.fetch(draft.selected);
  const group = axes.map((axis) => siblings?.[axis]).find(Boolean);
  if (!group || draft !== editor.draft) return;
  const at = group.findIndex((each) => each.code === code);
  pick({ ...group.at((at + step) % group.length), billable: true });
}

export function nextAssertion() {
  const { options, selectedIndex, disabled } = $("assertion");
  if (!disabled) change(() => (editor.draft.assertion = options[(selectedIndex + 1) % options.length].value));
}

export function addCode() {
  const { draft } = editor;
  if ($("add").disabled) return;
  change(() => {
    draft.addSlot();
    clearSearch();
  });
}

export function removeLastCode() {
  const { draft } = editor;
  if (draft.slots.length > 1) change(() => draft.remove(draft.slots.length - 1));
}

// One step back. False where there is none left.
export function back() {
  if (!editor.isTouched) return false;
  if (trail.length) editor.draft = trail.pop();
  else if (entry() && editor.draft.slots.length > 1 && editor.draft.isEdited) clearSearch();
  else reset();
  draw();
  $("entry").focus();
  return true;
}

async function browse() {
  const { results } = await call("search", { text: "" });
  change(() => {
    $("entry").value = "";
    showRows("", rows === choices ? results : choices);
  });
}

$("entry").addEventListener("input", onInput);
onClick($("add"), addCode);
onClick($("browse"), () => browse().catch((error) => say(error.message)));
for (const id of ["assertion", "scope"]) {
  $(id).addEventListener("change", () => {
    editor.isTouched = true;
    Object.assign(editor.draft, { assertion: $("assertion").value, inContext: $("scope").value === "context" });
    draw();
  });
}
