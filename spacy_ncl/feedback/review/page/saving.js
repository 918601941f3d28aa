// Saving, skipping and undoing, and the guards against doing so by accident.

import { $, ask } from "./dom.js";
import { draw, editor, entry, givenAssertion, say, search } from "./editor.js";
import { call, exclusively, isBusy } from "./server.js";
import { loadView, openItem } from "./views.js";
import { inWords, needsSettling } from "./wording.js";

// Milliseconds. What the page selected by itself is saved only once it could have been read, and not by drumming.
const READING_TIME = 1000;
const DOUBLE_PRESS = 500;

let readableAt = 0;
let undoneAt = -Infinity;
let pressedButtonAt = -Infinity;
// Keys that were typed while the next wording was on its way were not meant for it.
let typedAhead = false;
// The last save that was sent, so that a second try is known to the server as the same one.
let sent = {};
// The step that the notice speaks of.
let lastAction = null;

addEventListener("item-shown", () => (readableAt = performance.now() + READING_TIME));
// Enter on a button, such as a note's code, moves the focus to the entry, where a second press would save.
$("work").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("button:not(#save)")) pressedButtonAt = performance.now();
});
$("entry").addEventListener("input", () => (typedAhead ||= isBusy()));

export function notify(message, action = null, isWarning = false) {
  $("notice").textContent = $("notice").title = message;
  $("notice").className = isWarning ? "problem" : "";
  lastAction = action;
}

function isHasty() {
  const now = performance.now();
  if (now >= readableAt || (editor.isTouched && !typedAhead)) return false;
  readableAt = Math.max(readableAt, now + DOUBLE_PRESS);
  return true;
}

export function save() {
  if (!editor.item || isBusy() || performance.now() - pressedButtonAt < DOUBLE_PRESS) return;
  if (isHasty()) return say("Nothing was saved: this wording has only just appeared. Read it, then save.");
  return exclusively(async () => {
    typedAhead = false;
    if (await attempt("Not saved", saveDraft)) await advance();
  });
}

export function skip() {
  if (editor.item?.state !== "open") return;
  return exclusively(async () => {
    const { id, revision, text } = editor.item;
    const skipped = await attempt("Not skipped", () => send("skip", { id, revision }));
    if (!skipped) return;
    notify(`Skipped “${text}”.`, skipped.action);
    await advance();
  });
}

export function undo() {
  if (performance.now() - undoneAt < DOUBLE_PRESS) return;
  return exclusively(async () => {
    try {
      const { item, undone } = await call("undo", { action: lastAction });
      const step = undone.kind === "skip" ? `your skip of “${item.text}”` : `“${item.text}” as ${inWords(undone)}`;
      notify(`Took back ${step}.`);
      openItem(item, undone);
      undoneAt = performance.now();
    } catch (error) {
      notify(`Nothing was taken back. ${error.message}`, lastAction, true);
    }
  });
}

async function attempt(failed, work) {
  try {
    $("failure").textContent = "";
    return await work();
  } catch (error) {
    $("failure").textContent = `${failed}. ${error.message} Your choice is kept; try again.`;
  }
}

// The answered wording leaves the screen even if the next one cannot be had.
async function advance() {
  editor.item = null;
  await loadView();
}

function send(kind, fields) {
  const body = JSON.stringify([kind, fields]);
  if (body !== sent.body) sent = { body, request: crypto.randomUUID() };
  return call(kind, { ...fields, request: sent.request }).then((saved) => ((sent = {}), saved));
}

async function saveDraft() {
  await search();
  const { item, draft } = editor;
  await Promise.all(draft.codes.map((choice) => editor.codes.fetch(choice)));
  draw();
  if (editor.draft !== draft || typedAhead) return;
  if (whyNot(draft)) return void say(whyNot(draft));
  const [first, ...additional] = draft.codes;
  const assertion = first.code && draft.assertion !== givenAssertion() ? draft.assertion : null;
  const shown = { choice: first.code && first, assertion, in_context: Boolean(item.context) && draft.inContext };
  const { far } = editor.codes.get(first);
  if (far && !(await confirmFar(item, first))) return;
  const saved = await send(needsSettling(item) ? "settle" : "answer", {
    id: item.id,
    revision: item.revision,
    code: first.code,
    additional: additional.map(({ code }) => code),
    assertion,
    in_context: shown.in_context,
    confirmed: far,
  });
  const answer = `“${item.text}” as ${inWords({ ...shown, additional: additional.length ? additional : null })}`;
  const isDisputed = saved.item.state === "disputed";
  notify(
    isDisputed ? `Saved ${answer}, but another answer differs. See To settle.` : `Saved ${answer}.`,
    saved.action,
    isDisputed,
  );
  return saved;
}

function whyNot(draft) {
  const incomplete = draft.codes.find((choice) => !choice.billable);
  if (incomplete) return `Nothing was saved: ${incomplete.code} is not billable. Choose a code below it.`;
  if (draft.first && (draft.selected || !entry())) return null;
  if (/not billable/.test($("problem").textContent))
    return `Nothing was saved: ${entry().toUpperCase()} is not billable. Choose a code below it.`;
  if (/^\S*\d\S*$|\w\d\w[.,]/.test(entry())) return `No such code: ${entry().toUpperCase()}. Nothing was saved.`;
  return "Nothing was saved. Select a row first, with ↓ or a click.";
}

function confirmFar(item, choice) {
  const [best] = item.candidates;
  const nearest = best ? ` The first is ${best.code} ${best.title}.` : "";
  const text = choice.code
    ? `${choice.code} ${choice.title} is far from every candidate for “${item.text}”.${nearest}`
    : `The linker takes “${item.text}” for a diagnosis, and has candidates.${nearest}`;
  const title = choice.code ? `Is ${choice.code} what you meant?` : "Is it really not a diagnosis?";
  return ask(title, `${text} Retraining will carry your answer over to like wordings.`, "Yes, save");
}
