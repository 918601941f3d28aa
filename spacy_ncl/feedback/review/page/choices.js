// The rows to choose from: a wording's answers and candidates, or the results of a search.

import { $, element, key, tag } from "./dom.js";
import { NO_DIAGNOSIS } from "./draft.js";
import { remarks } from "./wording.js";

const NUMBERED = 9;

// Reviewers' answers come first, then the successors of an outdated code, then the linker's candidates.
export function choicesFor(item, undone) {
  const asRow = (answer, label) => ({ ...(answer.choice ?? NO_DIAGNOSIS), answer, label });
  const given = item.answers.map((answer) => asRow(answer, answer.reviewer));
  const successors = item.successors.map((answer) => asRow(answer, "Successor"));
  const takenBack = undone?.choice ? [asRow(undone, "Taken back")] : [];
  const rows = new Map();
  for (const row of [...given, ...successors, ...item.candidates.slice(0, NUMBERED - takenBack.length), ...takenBack]) {
    const name = `${row.code} ${remarks(row.answer ?? {})}`;
    const isValid = row.code && [row, ...(row.answer?.additional ?? [])].every((each) => each.billable);
    if (isValid) rows.set(name, { ...row, ...rows.get(name) });
  }
  const numbered = [...rows.values()].map((row, at) => ({ ...row, key: at < NUMBERED ? `${at + 1}` : "" }));
  return [...numbered.slice(0, Math.max(NUMBERED, given.length + successors.length)), { ...NO_DIAGNOSIS, key: "0" }];
}

export function drawChoices(rows, onSelect) {
  const lines = rows.map((row, at) => {
    const line = choiceLine(row);
    line.id = `row-${at}`;
    line.setAttribute("role", "option");
    line.addEventListener("click", () => onSelect(row));
    return line;
  });
  $("rows").replaceChildren(...lines);
  $("rows").scrollTop = 0;
  $("entry").setAttribute("aria-expanded", rows.length > 0);
}

export function highlight(position) {
  [...$("rows").children].forEach((line, at) => line.setAttribute("aria-selected", at === position));
  if (position < 0) $("entry").removeAttribute("aria-activedescendant");
  else $("entry").setAttribute("aria-activedescendant", `row-${position}`);
}

function choiceLine(row) {
  const title = element("span", "", row.title, row.answer && ` ${remarks(row.answer)}`, " ");
  if (row.label) title.append(tag(row.label));
  if (!row.billable) title.append(tag("Not billable"));
  const confidence = element("span", "number", row.confidence >= 0.005 && `${Math.round(100 * row.confidence)}%`);
  if (row.loss) confidence.title = `COM-AID's loss: ${row.loss.toFixed(1)}`;
  const number = row.key ? key(row.key) : element("span");
  return element(
    "div",
    row.code ? "choice" : "choice last",
    number,
    element("span", "code", row.code),
    title,
    confidence,
  );
}
