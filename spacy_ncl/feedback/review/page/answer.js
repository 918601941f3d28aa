// The bar that shows what Save would store.

import { $, button, coded, element } from "./dom.js";

// `given` is the linker's assertion. `actions` has `activate`, `remove` and `makeFirst`, which take a slot.
export function drawAnswer(draft, item, given, actions) {
  const slots = [...draft.slots.keys()].filter((at) => !draft.isReplaced(at) || at === draft.active);
  $("codes").replaceChildren(...slots.map((at) => slotChip(draft, at, actions)));
  const hasCode = Boolean(draft.first?.code);
  $("add").disabled = !hasCode || !draft.codes.every((choice) => choice.billable);
  $("assertion").disabled = draft.first?.code === null;
  $("assertion").value = draft.assertion ?? given;
  $("assertion").classList.toggle("changed", $("assertion").value !== given);
  $("scope").hidden = !item.context || $("assertion").value === given || $("assertion").disabled;
  $("scope").value = draft.inContext ? "context" : "wording";
}

function slotChip(draft, at, { activate, remove, makeFirst }) {
  const choice = draft.slots[at];
  const isAmongOthers = draft.slots.length > 1;
  const label = choice ? coded(choice) : at ? "Choose the next code" : "Nothing is selected";
  const main = Object.assign(
    button("name", () => activate(at), label),
    { title: choice?.title ?? "" },
  );
  main.setAttribute("aria-pressed", at === draft.active);
  const tool = (sign, name, action) => {
    const made = Object.assign(
      button("tool", () => action(at), sign),
      { title: name },
    );
    made.setAttribute("aria-label", name);
    return made;
  };
  return element(
    "span",
    `slot ${choice?.billable ? "" : "unfilled"} ${at === draft.active && isAmongOthers ? "active" : ""}`,
    main,
    choice && at > 0 && tool("⇤", `Put ${choice.code} first`, makeFirst),
    isAmongOthers && tool("×", `Remove ${choice?.code ?? "the empty place"}`, remove),
  );
}
