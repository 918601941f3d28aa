// Small pieces of the page. Text reaches it only as text nodes, never as HTML.

export const $ = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// The second click of a double click would land on whatever the first one brought up.
export function onClick(target, action) {
  target.addEventListener("click", (event) => event.detail < 2 && action());
  return target;
}

export const button = (className, action, ...children) => onClick(element("button", className, ...children), action);
export const tag = (text, tone = "") => element("span", `tag ${tone}`, text);
export const coded = ({ code, title }) =>
  element("span", "", code && element("span", "code", code), code && " ", title);

export function key(name) {
  const made = element("kbd", "", name);
  made.setAttribute("aria-hidden", true);
  return made;
}

// Y, or a click, says yes. Enter does nothing, so that a second press of it cannot confirm the first.
export function ask(title, text, yes) {
  const dialog = $("question");
  $("question-title").textContent = title;
  $("question-text").textContent = text;
  $("yes").lastChild.textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  dialog.focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }),
  );
}

onClick($("yes"), () => $("question").close("yes"));
onClick($("no"), () => $("question").close());
$("question").addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "y" || event.repeat) return;
  event.preventDefault();
  $("question").close("yes");
});
