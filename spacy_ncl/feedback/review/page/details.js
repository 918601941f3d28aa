// The selected code: its siblings, its notes and its place in the tree.

import { $, button, coded, element, key, tag } from "./dom.js";

const AXES = {
  side: ["Side", "/"],
  stage: ["Stage", "< >"],
  other: ["Siblings", "< >"],
  seventh: ["7th character", "*"],
};
const NOTES = {
  includes: "Includes",
  inclusion_term: "Inclusion terms",
  code_first: "Code first",
  use_additional_code: "Use additional",
  code_also: "Code also",
  excludes1: "Excludes1: not coded here",
  excludes2: "Excludes2: not included here",
};

// `actions` has `pick(sibling)`, `follow(choice, kindOfNote)`, and `back` where there is a way back.
export function drawDetails(details, actions) {
  const back = actions.back && button("link", actions.back, `← Back to ${actions.backTo}`);
  if (!details?.code) {
    const text = details
      ? "The wording gets no code, wherever it stands."
      : "Select a code to see its siblings and notes.";
    return $("details").replaceChildren(element("div", "", back, element("p", "quiet", text)));
  }
  const heading = element(
    "h2",
    "",
    coded(details),
    " ",
    !details.billable && tag("Not billable: choose one below it", "warning"),
  );
  const axes = Object.keys(AXES).filter((axis) => details.siblings[axis]);
  const group = (axis) => siblingGroup(axis, details, actions);
  const last = axes.filter((axis) => axis === "other" && isLong(details.siblings.other));
  const siblings = axes.filter((axis) => !last.includes(axis)).map(group);
  const children =
    details.children.length > 0 &&
    section(
      "Codes below it",
      details.children.map((each) => treeLine(each, actions)),
      "children",
    );
  const kinds = new Set([...Object.keys(NOTES), ...details.notes.map((note) => note.kind)]);
  const notes = [...kinds].map((kind) => noteGroup(kind, details, actions));
  const path = section(
    "Place in the tree",
    details.ancestors.map((each) => treeLine(each, actions)),
    "tree",
  );
  $("details").replaceChildren(
    element(
      "div",
      "",
      back,
      heading,
      ...siblings,
      children,
      details.ancestors.length > 0 && path,
      ...notes,
      ...last.map(group),
    ),
  );
  $("details").scrollTop = 0;
}

// Such a group would push the notes out of sight, so it is shortened or put after them.
const isLong = (siblings) => siblings.map((each) => each.label).join("").length > 220;

function section(title, lines, className = "") {
  return element("div", className, element("h3", "", title), element("ul", "", ...lines));
}

function siblingGroup(axis, details, { pick }) {
  const [title, keys] = AXES[axis];
  const isBrief = axis === "seventh" && isLong(details.siblings.seventh);
  const buttons = details.siblings[axis].map((sibling) => {
    const made = button(
      "chip",
      () => pick({ ...sibling, billable: true }),
      isBrief ? sibling.code.at(-1) : sibling.label,
    );
    made.title = `${sibling.code} ${sibling.title}`;
    made.setAttribute("aria-pressed", sibling.code === details.code);
    return made;
  });
  return element(
    "div",
    "",
    element("h3", "", `${title} `, ...keys.split(" ").map(key)),
    element("div", "chips", ...buttons),
  );
}

function treeLine(choice, { follow }) {
  return element(
    "li",
    "",
    button("link", () => follow(choice), coded(choice)),
  );
}

function noteGroup(kind, details, { follow }) {
  const link = (part) =>
    Object.assign(
      button("link code", () => follow(part, kind), part.text),
      { title: part.title },
    );
  const line = ({ parts, source }) =>
    element(
      "li",
      "",
      ...parts.map((part) => (part.code ? link(part) : part.text)),
      " ",
      source !== details.code && element("small", "", `from ${source}`),
    );
  const notes = details.notes.filter((note) => note.kind === kind);
  return notes.length > 0 && section(NOTES[kind] ?? kind, notes.map(line), `notes ${kind}`);
}
