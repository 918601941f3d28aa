// Signing in, and keeping the counts and the models up to date.

import { $, counted, onClick } from "./dom.js";
import { editor } from "./editor.js";
import "./keys.js";
import { offerReviewers } from "./lists.js";
import { drawModels, drawTraining, modelName } from "./models.js";
import { notify, save, skip, undo } from "./saving.js";
import { call, exclusively, isBusy, showFault } from "./server.js";
import { loadView, switchTo, view } from "./views.js";

// Milliseconds. After a change the counts wait a moment, so that the next wording's details come first.
const POLL = 4000;
const POLL_WHILE_RETRAINING = 1000;
const AFTER_A_CHANGE = 150;

let timer;
let signedInAs = null;
let isOffline = false;

function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

async function refresh() {
  refreshIn(POLL);
  if ($("app").hidden || document.hidden || isBusy()) return;
  try {
    const status = await call("status");
    if (isOffline) showFault(null);
    isOffline = false;
    drawStatus(status);
    if (status.job.state === "running") refreshIn(POLL_WHILE_RETRAINING);
    const isBlank = !document.querySelector("#app section:not([hidden])");
    const mayHaveWork = view === "queue" && !editor.item && status.counts.open > status.counts.skipped;
    if (isBlank || mayHaveWork) await exclusively(loadView).then(() => refreshIn(POLL));
  } catch (error) {
    isOffline = true;
    showFault(error);
  }
}

function drawStatus(status) {
  const counts = { ...status.counts, unconfirmed: status.unconfirmed };
  for (const name of ["open", "disputed", "unconfirmed", "answered", "skipped"]) {
    $(`count-${name}`).textContent = counts[name].toLocaleString();
    $(`count-${name}`).classList.toggle("warning", ["disputed", "unconfirmed"].includes(name) && counts[name] > 0);
  }
  const total = counted(counts.open + counts.disputed + counts.answered, "wording");
  $("progress").textContent =
    `${counts.answered.toLocaleString()} of ${total} answered · ${counts.mine.toLocaleString()} by you`;
  $("source").textContent = `${status.store} · ${status.code_set}`;
  document.title = `Review ${status.store} · spacy-ncl`;
  $("model-in-use").textContent = `Using ${modelName(status.in_use)}`;
  $("reviewer").textContent = status.reviewer;
  offerReviewers(status.reviewers);
  drawTraining(status);
  drawModels(status);
}

function showSignIn(problem = "") {
  [$("app").hidden, $("welcome").hidden] = [true, false];
  $("name").value = sessionStorage.reviewer ?? localStorage.reviewer ?? "";
  $("token-field").hidden = Boolean(sessionStorage.token);
  $("token").required = !sessionStorage.token;
  $("sign-in-problem").textContent = problem;
  $($("name").value && !sessionStorage.token ? "token" : "name").focus();
}

function keepToken(text) {
  const token = /(?:^|#token=)([\w-]+)$/.exec(text.trim())?.[1];
  if (token) sessionStorage.token = token;
}

function start() {
  keepToken(location.hash);
  history.replaceState(null, "", "/");
  if (!sessionStorage.token || !sessionStorage.reviewer) return showSignIn();
  [$("app").hidden, $("welcome").hidden] = [false, true];
  // After a restart of the server, the choice that could not be saved is still there.
  if (editor.item && signedInAs === sessionStorage.reviewer) return $("entry").focus();
  $("reviewer").textContent = signedInAs = sessionStorage.reviewer;
  notify("");
  switchTo("queue");
}

addEventListener("hashchange", start);
addEventListener("store-changed", () => refreshIn(AFTER_A_CHANGE));
addEventListener("signed-out", (event) => {
  sessionStorage.removeItem("token");
  if (!$("app").hidden) showSignIn(event.detail);
});
$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.reviewer = localStorage.reviewer = $("name").value.trim();
  keepToken($("token").value);
  $("token").value = "";
  start();
});
const clicks = {
  save,
  skip,
  undo,
  leave: () => switchTo(view),
  reviewer: () => showSignIn(),
  "show-keys": () => $("keys").showModal(),
};
for (const [id, action] of Object.entries(clicks)) onClick($(id), action);
start();
