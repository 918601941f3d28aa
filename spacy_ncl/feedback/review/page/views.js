// Which view is on the screen: the queue, a list or the models. A wording can be opened over any of them.

import { $ } from "./dom.js";
import { editor, showItem } from "./editor.js";
import { focusList, loadList } from "./lists.js";
import { call, exclusively, showFault } from "./server.js";

const TABS = [...document.querySelectorAll("nav button")];

export let view = "queue";

export function switchTo(name) {
  return exclusively(() => {
    view = name;
    editor.item = null;
    return loadView();
  });
}

export function turn(step) {
  const at = TABS.findIndex((tab) => tab.dataset.view === view);
  return switchTo(TABS.at((at + step) % TABS.length).dataset.view);
}

export async function loadView() {
  try {
    if (view === "queue") return openItem((await call("next")).item);
    if (view !== "models") await loadList(view, openListed);
  } catch (error) {
    showOnly(null);
    throw error;
  }
  editor.item = null;
  showOnly(view === "models" ? "models" : "list");
  if (view !== "models") focusList();
}

export function openItem(item, undone = null) {
  if (view === "models") view = "queue";
  showOnly(item ? "work" : "done");
  showItem(item, undone);
  $("leave").hidden = view === "queue";
  $("skip").hidden = item?.state !== "open";
  $("entry").focus({ preventScroll: true });
  dispatchEvent(new Event("item-shown"));
}

function openListed(id) {
  return exclusively(async () => openItem((await call("open", { id })).item));
}

function showOnly(section) {
  if (section) showFault(null);
  for (const id of ["work", "done", "list", "models"]) $(id).hidden = id !== section;
  for (const tab of TABS) tab.setAttribute("aria-current", tab.dataset.view === view);
}

for (const tab of TABS) tab.addEventListener("click", () => switchTo(tab.dataset.view));
