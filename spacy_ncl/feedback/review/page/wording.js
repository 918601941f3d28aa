// A wording, and what reviewers have said of it.

import { $, coded, counted, element, tag, when } from "./dom.js";
import { NO_DIAGNOSIS } from "./draft.js";

const DOUBTS = {
  abstained: "No code given",
  low_confidence: "Low confidence",
  high_loss: "Unusual words",
  low_spread: "Close call",
};
const STATES = {
  answered: "This answer applies. Another replaces your own, or disputes someone else's.",
  unconfirmed: "This answer is far from the candidates, so retraining leaves it out. Save it to confirm it.",
  disputed: "Reviewers disagree, so no answer applies. Yours settles it.",
  outdated: "This answer has a code that is not billable in this release. Yours replaces it.",
};

export const needsSettling = (item) => item.state === "disputed" || item.state === "outdated";

export function drawWording(item) {
  $("mention").textContent = item.text;
  $("facts").replaceChildren(
    tag(item.seen ? `Seen ${counted(item.seen, "time")}` : "Imported"),
    ...item.doubts.map((doubt) => tag(DOUBTS[doubt] ?? doubt)),
    ...(item.assertion === "present" ? [] : [tag(`Read as ${item.assertion}`, "warning")]),
  );
  const [before, after] = item.context ?? [];
  const context = [
    before && `… ${before} `,
    element("mark", "", item.written),
    after && `${/^[.,;:?!)]/.test(after) ? "" : " "}${after} …`,
  ];
  context.push(" ", element("small", "", "The code will apply to this wording in every note."));
  $("context").replaceChildren(...(item.context ? context : []));
  const heading = STATES[item.unconfirmed && item.state === "answered" ? "unconfirmed" : item.state];
  $("opinions").className = needsSettling(item) || item.unconfirmed ? "warning" : "";
  $("opinions").replaceChildren(...(heading ? [element("b", "", heading), ...item.answers.map(opinion)] : []));
}

// What a stored answer says besides its first code.
export function remarks({ additional, assertion, in_context: inContext }) {
  const codes =
    additional?.length === 0 ? ["without companion codes"] : (additional ?? []).map(({ code }) => `+ ${code}`);
  return [...codes, assertion && `· ${assertion}${inContext ? " in this context" : ""}`].filter(Boolean).join(" ");
}

export function inWords(answer) {
  const first = answer.choice ? `${answer.choice.code} ${answer.choice.title}` : "not a diagnosis";
  return `${first} ${remarks(answer)}`.trim();
}

export function opinion(answer) {
  const author = `${answer.settled ? "settled by " : ""}${answer.reviewer}, ${when(answer.at)}`;
  return element(
    "span",
    "opinion",
    coded(answer.choice ?? NO_DIAGNOSIS),
    ` ${remarks(answer)} `,
    element("small", "", author),
  );
}
