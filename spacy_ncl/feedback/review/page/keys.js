// The keyboard. Letters and digits only ever go into a field, so typing can never answer.

import { $ } from "./dom.js";
import { addCode, back, editor, entry, move, nextAssertion, nextSibling, removeLastCode, say } from "./editor.js";
import { moveInList } from "./lists.js";
import { save, skip, undo } from "./saving.js";
import { isBusy } from "./server.js";
import { switchTo, turn, view } from "./views.js";

const REPEATING = ["ArrowDown", "ArrowUp"];

function pageKeys(target) {
  const isTyping = target.matches("select, input[type=date]") || (target.matches("input") && target.value);
  return isTyping ? {} : { "[": () => turn(-1), "]": () => turn(1), "?": () => $("keys").showModal() };
}

function listKeys(target) {
  return target.matches("select, input[type=date]")
    ? {}
    : { ArrowDown: () => moveInList(1), ArrowUp: () => moveInList(-1) };
}

function itemKeys(target) {
  const keys = { Escape: () => back() || (view !== "queue" && switchTo(view)) };
  if (!target.matches("button")) keys.Enter = save;
  if (target.matches("select, #details")) return keys;
  Object.assign(keys, { ArrowDown: () => move(1), ArrowUp: () => move(-1) });
  if (!entry()) Object.assign(keys, { ArrowRight: skip, ArrowLeft: undo });
  // Typing words clears the selection, so these signs can still be searched for, as in "h/o".
  if (!editor.draft.selected?.code) return keys;
  return Object.assign(keys, {
    "/": () => nextSibling(["side"], 1),
    ">": () => nextSibling(["stage", "other"], 1),
    "<": () => nextSibling(["stage", "other"], -1),
    "*": () => nextSibling(["seventh"], 1),
    "+": addCode,
    "-": removeLastCode,
    "!": nextAssertion,
  });
}

async function onKey(event) {
  const { target } = event;
  // AltGr, with which many layouts type a bracket, counts as Ctrl and Alt together.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && event.key.length > 1);
  if ($("app").hidden || document.querySelector("dialog[open]") || isShortcut || event.isComposing) return;
  const ofView = editor.item
    ? itemKeys(target)
    : !$("list").hidden
      ? listKeys(target)
      : view === "queue"
        ? { ArrowLeft: undo }
        : {};
  const action = { ...pageKeys(target), ...ofView }[event.key];
  // A held Enter would press a button again and again.
  if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (!action && editor.item && /^\S$/.test(event.key) && !target.matches("select")) $("entry").focus();
  if (!action || isBusy() || (event.repeat && !REPEATING.includes(event.key))) return;
  try {
    await action();
  } catch (error) {
    say(error.message);
  }
}

document.addEventListener("keydown", onKey);
