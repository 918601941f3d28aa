// The model in use, retraining, and the earlier models.

import { $, ask, button, coded, counted, element, onClick, tag, when } from "./dom.js";
import { call, exclusively } from "./server.js";

const CHANGES_AT_ONCE = 25;
const OUTCOMES = {
  promoted: "It was adopted, because it passed every check.",
  rolled_back: "It passed every check and was adopted, but was rolled back later.",
  rejected: "It was not adopted, because it failed a check. Linking went on as before.",
};

export const modelName = (number) => (number ? `model ${number}` : "the original model");
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
let drawn = null;

export function drawTraining(status) {
  const { job, new_answers: fresh, enough } = status;
  const isRunning = job.state === "running";
  const isReady = fresh >= enough && status.counts.answered > status.unconfirmed;
  $("in-use").textContent = `${capitalised(modelName(status.in_use))} is in use${sinceWhen(status)}`;
  $("training-text").textContent = isRunning
    ? `Retraining: ${job.message}. You can go on reviewing.`
    : job.message || advice(status, isReady);
  $("training-text").className = job.state === "failed" ? "problem" : "";
  $("training-progress").hidden = !isRunning;
  if (isRunning) drawProgress(job);
  $("retrain").disabled = isRunning || !isReady;
  const idle = isReady ? "ready" : `${fresh}/${enough}`;
  $("count-new").textContent = { running: "retraining", failed: "failed", idle }[job.state];
  $("count-new").className = isRunning || isReady ? "tag good" : "tag";
}

function sinceWhen({ since, models, has_other_models: hasOthers }) {
  if (since) return `, since ${when(since)}`;
  const wasReplaced = hasOthers || models.some((each) => each.state !== "rejected");
  return wasReplaced ? "" : ", and has been since this store was made";
}

function advice({ new_answers: fresh, enough, unconfirmed, models, has_other_models: hasOthers }, isReady) {
  const sentences = [
    hasOthers && !models.length && "Earlier models were retrained from another original, so they are not used.",
    `${counted(fresh, "new answer")}; retraining needs ${enough}.`,
    isReady
      ? "A new model learns from all the answers, and is adopted only if it passes its checks."
      : "Each answer already applies to its own wording.",
    unconfirmed > 0 && `Left out until confirmed: ${unconfirmed.toLocaleString()}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function drawProgress({ step, steps, since }) {
  const [bar, text] = $("training-progress").children;
  const seconds = Math.max(0, Math.round((Date.now() - new Date(since)) / 1000));
  Object.assign(bar, { max: steps + 1, value: step });
  text.textContent = `Step ${step} of ${steps} · ${seconds} s`;
}

export function drawModels({ models, in_use: inUse, code_set: codeSet }) {
  const wanted = JSON.stringify([models, inUse]);
  if (wanted === drawn) return;
  drawn = wanted;
  const original = card(
    0,
    inUse,
    element("p", "quiet", `${codeSet}, as installed. It has learned none of the answers.`),
  );
  $("model-list").replaceChildren(...models.map((model, at) => modelCard(model, inUse, at === 0)), original);
}

function card(number, inUse, ...body) {
  const heading = element("h2", "", `${capitalised(modelName(number))} `, number === inUse && tag("In use", "good"));
  const use = number !== inUse && button("", () => useModel(number, inUse), number < inUse ? "Roll back" : "Use again");
  if (use) use.title = `Use ${modelName(number)}`;
  return element("article", "card model", element("div", "heading", heading, use), ...body);
}

function modelCard(model, inUse, isLatest) {
  const made = card(
    model.number,
    inUse,
    element("small", "", `Trained on ${counted(model.answers, "answer")} · ${when(model.made_at)}`),
    element("p", "outcome", OUTCOMES[model.state]),
    element("ul", "", ...model.reasons.map((reason) => element("li", "", reason))),
    folded(`Wordings that ${model.state === "rejected" ? "would have got" : "get"} another code`, isLatest, () =>
      changes(model),
    ),
    folded("Details", false, () => report(model)),
  );
  if (model.state === "rejected") made.querySelector(".heading button").replaceWith(tag("Not adopted", "warning"));
  return made;
}

// Its content is fetched when it is first opened.
function folded(title, isOpen, content) {
  const made = element("details", "", element("summary", "", title));
  const fill = async () => made.append(await content().catch((error) => element("p", "problem", error.message)));
  made.addEventListener("toggle", fill, { once: true });
  made.open = isOpen;
  return made;
}

async function changes({ number }) {
  const { changes: found } = await call("changes", { number });
  if (!found) return element("p", "quiet", "No list of changes was kept for this model.");
  const { wordings, compared } = found;
  const about =
    `${wordings.length.toLocaleString()} of ${counted(compared, "wording")} in the store, ` +
    "against the model that was in use before. Those that are answered keep their answer.";
  const list = element("ul", "changes");
  const more = button("", () => showMore(), "Show more");
  const showMore = () => {
    list.append(...wordings.slice(list.children.length, 2 * list.children.length + CHANGES_AT_ONCE).map(changeLine));
    more.hidden = list.children.length === wordings.length;
  };
  showMore();
  return element("div", "", element("p", "quiet", about), list, more);
}

function changeLine({ text, before, after, answered }) {
  const side = (label, choice) =>
    element("span", "", element("small", "", `${label} `), coded(choice ?? { title: "No code" }));
  return element(
    "li",
    "",
    element("span", "", element("b", "", text), " ", answered && tag("Answered")),
    side("Before", before),
    side("Now", after),
  );
}

async function report({ number }) {
  const frame = element("iframe", "");
  frame.setAttribute("sandbox", "");
  return Object.assign(frame, {
    title: `The check and plots of model ${number}`,
    srcdoc: (await call("report", { number })).html,
  });
}

async function useModel(number, inUse) {
  const text = `Every linker on this store will use ${modelName(number)} in place of ${modelName(inUse)}. All answers still apply.`;
  if (await ask(`Use ${modelName(number)}?`, text, "Yes, use it")) await exclusively(() => call("use", { number }));
}

onClick($("retrain"), () => exclusively(() => call("retrain")));
