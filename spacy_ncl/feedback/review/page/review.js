// Text reaches the page only as text nodes, never as HTML.
"use strict";

const VIEWS = ["queue", "disputed", "answered", "skipped", "models"];
const DOUBTS = {
  abstained: "No code given",
  low_confidence: "Low confidence",
  high_loss: "High loss",
  low_spread: "Close losses",
};
const EMPTY_LISTS = {
  disputed: "No disagreements. To give a second opinion, open a wording under Answered.",
  answered: "Nothing has been answered yet.",
  skipped: "You have skipped nothing that is still open.",
};
const NO_DIAGNOSIS = { code: null, title: "Not a diagnosis", billable: true, ancestors: [] };
const SEARCH_DELAY = 100;
const POLL_INTERVAL = 2000;

const $ = (id) => document.getElementById(id);
const state = {
  view: "queue",
  item: null,
  // What the arrow keys move over: the codes for an item, or else the wordings of a list.
  rows: [],
  selected: -1,
  // The entry for which the rows were found. It lags while a search is under way.
  rowsFor: "",
  busy: false,
  status: null,
  offline: false,
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const entry = () => $("entry").value.trim();
const needsSettling = (item) => item.state === "disputed" || item.state === "outdated";

function notify(message, isProblem = false) {
  $("notice").textContent = message;
  $("notice").className = isProblem ? "problem" : "";
}

// The server

async function call(route, fields = {}) {
  let response, body;
  try {
    response = await fetch(`/api/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.token}` },
      body: JSON.stringify({ reviewer: sessionStorage.reviewer, ...fields }),
    });
    body = await response.json();
  } catch {
    state.offline = true;
    throw new Error("The server does not answer. What it confirmed is saved; start `spacy-ncl review` again.");
  }
  if (state.offline) notify("");
  state.offline = false;
  if (response.status === 401) {
    sessionStorage.removeItem("token");
    showSignIn(body.error);
  }
  if (!response.ok) throw new Error(body.error);
  return body;
}

// One change at a time, so that a hasty key cannot answer a wording that is not yet on the screen.
async function exclusively(work) {
  if (state.busy) return;
  state.busy = true;
  try {
    await work();
  } catch (error) {
    notify(error.message, true);
  } finally {
    state.busy = false;
  }
  refreshStatus();
}

let statusRequests = 0;
async function refreshStatus() {
  if ($("app").hidden) return;
  const request = ++statusRequests;
  try {
    const status = await call("status");
    if (request !== statusRequests) return;
    const modelsChanged = JSON.stringify(status.models) !== JSON.stringify(state.status?.models);
    state.status = status;
    drawStatus();
    if (modelsChanged) drawModels();
  } catch (error) {
    notify(error.message, true);
  }
}

async function poll() {
  if ($("app").hidden || document.hidden || state.busy) return;
  await refreshStatus();
  const counts = state.status?.counts;
  if (state.view === "queue" && !state.item && counts?.open > counts?.skipped) exclusively(loadView);
}

// Actions

async function loadView() {
  if (state.view === "queue") show((await call("next")).item);
  else if (state.view === "models") show(null);
  else show(null, (await call(`list/${state.view}`, { text: "" })).items);
}

function switchTo(view) {
  return exclusively(() => {
    state.view = view;
    notify("");
    return loadView();
  });
}

function act(kind, choice) {
  if (!state.item) return;
  return exclusively(async () => {
    const { id, revision, text } = state.item;
    const { item } = await call(kind, { id, revision, code: choice?.code ?? null });
    if (kind === "skip") notify(`Skipped “${text}”.`);
    else if (item.state === "disputed") notify(`Saved, but another answer to “${text}” differs. See Disagreements.`, true);
    else notify(`Saved: “${text}” is ${choice.code ? `${choice.code}, ${choice.title}` : "not a diagnosis"}.`);
    await loadView();
  });
}

function choose(row) {
  if (!row) return;
  if (!state.item) return exclusively(async () => show((await call("open", { id: row.id })).item));
  if (row.billable) return act(needsSettling(state.item) ? "settle" : "answer", row);
  $("entry").value = row.code;
  return find();
}

async function chooseSelected() {
  const { item } = state;
  // Results that the reviewer has not seen yet are chosen only if they are the very code that was typed.
  if (state.rowsFor !== entry() && !(await find())?.exact) return;
  if (state.item === item) choose(state.rows[state.selected]);
}

function undo() {
  return exclusively(async () => {
    const { item } = await call("undo");
    if (state.view === "models") state.view = "queue";
    show(item);
    notify(`Undone: your last step, on “${item.text}”.`);
  });
}

function back() {
  if (!$("entry").value) return exclusively(loadView);
  $("entry").value = "";
  return find();
}

// The codes that reviewers gave come first, then the linker's.
function choicesFor(item) {
  const given = item.answers.map((answer) => answer.choice).filter((choice) => choice?.billable);
  const byCode = new Map([...given, ...item.candidates].map((choice) => [choice.code, choice]));
  return [...byCode.values()].slice(0, 9).concat(NO_DIAGNOSIS);
}

const isByNumber = (text) => state.item && /^\d?$/.test(text);

let searchTimer;
async function find() {
  clearTimeout(searchTimer);
  const text = entry();
  const { item, view } = state;
  if (isByNumber(text)) {
    const rows = choicesFor(item);
    // Enter alone only confirms a code that the linker itself gave.
    const first = rows.length > 1 && !item.answers.length && !item.doubts.includes("abstained") ? 0 : -1;
    const numbered = text === "0" ? rows.length - 1 : Number(text) < rows.length ? Number(text) - 1 : -1;
    return drawRows(text, rows, text ? numbered : first);
  }
  try {
    const found = await call(item ? "search" : `list/${view}`, { text });
    if (text !== entry() || item !== state.item || view !== state.view) return;
    drawRows(text, found.results ?? found.items, found.problem ? -1 : 0, found.problem);
    return found;
  } catch (error) {
    notify(error.message, true);
  }
}

// Drawing

function show(item, wordings = []) {
  const { view } = state;
  state.item = item;
  for (const tab of document.querySelectorAll("nav button")) tab.setAttribute("aria-current", tab.dataset.view === view);
  $("work").hidden = view === "models";
  $("models").hidden = view !== "models";
  $("item").hidden = $("item-keys").hidden = !item;
  $("entry").hidden = !item && view === "queue";
  $("entry").value = "";
  $("entry").placeholder = item ? "Type a row's number, a code, or words to search for" : "Filter by wording or code";
  $("entry").setAttribute("aria-label", $("entry").placeholder);
  clearTimeout(searchTimer);
  if (item) {
    drawItem(item);
    find();
  } else drawRows("", wordings, 0);
  $(view === "models" ? "retrain" : "entry").focus();
}

function drawItem(item) {
  const seen = item.seen ? `Seen ${counted(item.seen, "time")}` : "Imported";
  $("facts").replaceChildren(
    element("span", "tag good", seen),
    ...item.doubts.map((doubt) => element("span", "tag", DOUBTS[doubt] ?? doubt)),
  );
  $("mention").textContent = item.text;
  const [before, after] = item.context ?? [];
  $("context").replaceChildren(...(item.context ? [`… ${before} `, element("mark", "", item.text), ` ${after} …`] : []));
  const heading = {
    answered: "This answer holds. A different code replaces your own answer, or disputes someone else's.",
    disputed: "Reviewers disagree, so no answer holds. Your choice settles it.",
    outdated: "This code is not billable in this release, so it does not hold. Your choice replaces it.",
  }[item.state];
  $("opinions").className = needsSettling(item) ? "warning" : "";
  $("opinions").replaceChildren(...(heading ? [element("b", "", heading), ...item.answers.map(opinion)] : []));
}

function opinion({ reviewer, at, settled, choice }) {
  const said = choice ? [element("span", "code", choice.code), ` ${choice.title} `] : [`${NO_DIAGNOSIS.title} `];
  return element("div", "", ...said, element("small", "", `${settled ? "settled by " : ""}${reviewer}, ${when(at)}`));
}

function choiceRow(choice, key) {
  const path = choice.ancestors.map(({ code, title }) => `${code} ${title.replace(/ \([\dA-Z-]+\)$/, "")}`);
  const title = element("span", "", choice.title, " ");
  if (!choice.billable) title.append(element("span", "tag", "Enter shows its codes"));
  title.append(element("small", "ancestors", path.reverse().join(" ‹ ")));
  const confidence = element("span", "number");
  if (choice.confidence !== undefined) {
    const bar = element("span", "bar");
    bar.style.width = `${Math.round(choice.confidence * 64)}px`;
    confidence.append(bar, choice.confidence.toFixed(2));
  }
  const loss = element("span", "number", choice.loss?.toFixed(1) ?? (choice.loss === null ? "–" : ""));
  return element("div", "choice", element("kbd", "", key), element("span", "code", choice.code ?? ""), title, confidence, loss);
}

function wordingRow(wording) {
  const text = element("span", "", element("b", "", wording.text), " ");
  if (wording.seen) text.append(element("span", "tag", `${wording.seen.toLocaleString()}×`));
  return element("div", "wording", text, element("span", "", ...wording.answers.map(opinion)));
}

function drawRows(text, rows, selected, problem = null) {
  Object.assign(state, { rows, rowsFor: text });
  const numbered = isByNumber(text);
  const drawn = rows.map((row, at) => {
    const key = numbered ? (row === NO_DIAGNOSIS ? "0" : `${at + 1}`) : "";
    const line = state.item ? choiceRow(row, key) : wordingRow(row);
    line.id = `row-${at}`;
    line.setAttribute("role", "option");
    // The second click of a double click would land on the next wording.
    line.addEventListener("click", (event) => event.detail < 2 && choose(row));
    return line;
  });
  $("rows").replaceChildren(...drawn);
  $("rows").scrollTop = 0;
  $("columns").hidden = !numbered;
  $("problem").textContent = problem ?? "";
  const done = "Nothing is waiting for you. New links appear here as they are pooled.";
  $("empty").textContent = rows.length || problem ? "" : text ? "Nothing matches." : (EMPTY_LISTS[state.view] ?? done);
  select(selected);
}

function select(position) {
  state.selected = position;
  [...$("rows").children].forEach((line, at) => line.setAttribute("aria-selected", at === position));
  $("entry").setAttribute("aria-activedescendant", position < 0 ? "" : `row-${position}`);
  $(`row-${position}`)?.scrollIntoView({ block: "nearest" });
}

function drawStatus() {
  const { counts, job, new_answers: fresh, enough, store, code_set: codeSet } = state.status;
  const isRunning = job.state === "running";
  const isReady = fresh >= enough && counts.answered > 0;
  for (const name of ["open", "disputed", "answered", "skipped"]) {
    $(`count-${name}`).textContent = counts[name].toLocaleString();
    $(`count-${name}`).className = name === "disputed" && counts.disputed ? "tag warning" : "tag";
  }
  $("count-new").textContent = isRunning ? "running" : isReady ? "ready" : `${fresh}/${enough}`;
  $("count-new").className = isRunning || isReady ? "tag good" : "tag";
  $("source").textContent = `${store} · ${codeSet}`;

  const total = counts.open + counts.disputed + counts.answered;
  Object.assign($("progress-bar"), { max: total || 1, value: counts.answered });
  $("progress-text").textContent =
    `${counts.answered.toLocaleString()} of ${counted(total, "wording")} answered · ${counts.mine.toLocaleString()} by you`;

  const advice = isReady
    ? "A new model learns from all the answers, and is used only if it passes its check."
    : `Retraining needs ${enough}. Each answer holds for its own wording already.`;
  $("training-title").textContent = isRunning ? "Retraining; you can go on reviewing" : counted(fresh, "new answer");
  $("training-text").textContent = job.message || advice;
  $("training-text").className = job.state === "failed" ? "problem" : "";
  $("retrain").disabled = isRunning || !isReady;
}

function drawModels() {
  const { models } = state.status;
  const inUse = models.find((model) => model.state === "promoted");
  const labels = { promoted: "Superseded", rejected: "Failed its check", rolled_back: "Rolled back" };
  const cards = models.map((model) => {
    const tag = model === inUse ? element("span", "tag good", "In use") : element("span", "tag", labels[model.state]);
    const button = element("button", "", "Report");
    button.addEventListener("click", () => exclusively(() => showReport(model.number)));
    const about = element(
      "div",
      "",
      element("h2", "", `Model ${model.number} `, tag),
      element("small", "", `${counted(model.answers, "answer")} · ${when(model.made_at)}`),
      element("p", "summary", model.summary),
    );
    return element("div", "card model", about, button);
  });
  $("model-list").replaceChildren(...cards);
}

async function showReport(number) {
  $("report").srcdoc = (await call("report", { number })).html;
  $("report").hidden = false;
  $("report").scrollIntoView();
}

// Signing in

function showSignIn(problem = "") {
  $("app").hidden = true;
  $("sign-in").hidden = false;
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
  $("sign-in").hidden = true;
  $("app").hidden = false;
  $("reviewer").textContent = sessionStorage.reviewer;
  switchTo("queue");
}

// Events

// Letters and digits only ever go into the entry, so typing a code can never answer by accident.
function onKey(event) {
  if ($("app").hidden || event.ctrlKey || event.metaKey || event.isComposing) return;
  const move = (step) => select(Math.max(0, Math.min(state.rows.length - 1, state.selected + step)));
  const turn = (step) => switchTo(VIEWS.at((VIEWS.indexOf(state.view) + step) % VIEWS.length));
  const keys = $("entry").value ? {} : { "[": () => turn(-1), "]": () => turn(1) };
  if (state.view !== "models" && !event.altKey) {
    Object.assign(keys, { ArrowDown: () => move(1), ArrowUp: () => move(-1), Escape: back });
    if (event.target.tagName !== "BUTTON") keys.Enter = chooseSelected;
    if (!$("entry").value) Object.assign(keys, { ArrowRight: () => act("skip"), ArrowLeft: undo });
  }
  if (keys[event.key]) {
    event.preventDefault();
    if (!event.repeat || event.key === "ArrowDown" || event.key === "ArrowUp") keys[event.key]();
  } else if (event.key.length === 1 && event.key !== " ") $("entry").focus();
}

document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", start);
$("entry").addEventListener("input", () => {
  clearTimeout(searchTimer);
  if (isByNumber(entry())) find();
  else searchTimer = setTimeout(find, SEARCH_DELAY);
});
$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.reviewer = localStorage.reviewer = $("name").value.trim();
  keepToken($("token").value);
  $("token").value = "";
  start();
});
const clicks = {
  choose: chooseSelected,
  "no-diagnosis": () => choose(NO_DIAGNOSIS),
  skip: () => act("skip"),
  undo,
  reviewer: () => showSignIn(),
  retrain: () => exclusively(() => call("retrain")),
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", (event) => event.detail < 2 && action());
for (const tab of document.querySelectorAll("nav button")) tab.addEventListener("click", () => switchTo(tab.dataset.view));
setInterval(poll, POLL_INTERVAL);
start();
