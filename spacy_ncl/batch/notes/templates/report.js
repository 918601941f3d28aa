// Builds the index, shows one note at a time, and marks the evidence of the chosen row.
// Notes' text is only ever handled as textContent. Without this script, the page shows every note in turn.
"use strict";

// Set before the notes are parsed, so that a long report lays out only one of them.
document.documentElement.classList.add("scripted");

document.addEventListener("DOMContentLoaded", () => {
  const [index, words, which, inText, count, noMatch, stepper] =
    ["index", "words", "which", "in-text", "count", "no-match", "stepper"].map((id) => document.getElementById(id));
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const texts = (root, selector) => all(root, selector).map((each) => each.textContent);
  const counted = (number, one, many) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

  const notes = all(document, "article").map(describe);
  let matching = notes;
  let current = null;
  let chosen = null;

  function describe(article) {
    const [id, patient] = texts(article, ".note-id, .patient-id");
    const codes = texts(article, ".codes .code");
    const titles = texts(article, ".codes .title");
    const review = all(article, ".codes .review").length;
    const queries = all(article, ".queries li").length;
    const link = element("a", "", element("b", "", id));
    if (patient) link.append(" ", element("small", "", patient));
    link.append(" ", element("span", "first", codes.length ? `${codes[0]} ${titles[0]}` : "No codes"));
    const counts = [
      codes.length && counted(codes.length, "code", "codes"),
      review && `${review} to review`,
      queries && counted(queries, "query", "queries"),
    ];
    link.append(" ", element("span", "counts", counts.filter(Boolean).join(" · ")));
    link.href = `#${article.id}`;
    link.tabIndex = -1;
    index.append(element("li", "", link));
    return {
      article,
      link,
      codes,
      ids: `${id} ${patient ?? ""}`.toLowerCase(),
      claim: [...codes, ...codes.map((code) => code.replace(".", "")), ...titles].join(" "),
      is: { all: true, review, queries, none: !codes.length },
    };
  }

  function element(tag, className, content) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(content);
    return made;
  }

  function filter() {
    // Any part of an id matches, but only the start of a code or a word: "12" is not I12.9.
    const tests = words.value.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
      const start = new RegExp(`(?<![\\p{L}\\p{N}]|\\d\\.)${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`, "iu");
      return (note) => note.ids.includes(word) || start.test(note.claim)
        || (inText.checked && start.test(note.article.querySelector(".text").textContent));
    });
    matching = notes.filter((note) => {
      const matches = note.is[which.value] && tests.every((test) => test(note));
      note.link.parentElement.hidden = note.article.hidden = !matches;
      return matches;
    });
    const total = counted(notes.length, "note", "notes");
    count.textContent = matching.length === notes.length ? total : `${matching.length.toLocaleString("en")} of ${total}`;
    noMatch.hidden = matching.length > 0;
    show(matching.includes(current) ? current : matching[0]);
  }

  function show(note) {
    if (note !== current) choose(null);
    if (current) markCurrent(current, false);
    current = note;
    if (!note) return;
    markCurrent(note, true);
    const place = matching.indexOf(note);
    note.article.querySelector("[data-do=previous]").disabled = place === 0;
    note.article.querySelector("[data-do=next]").disabled = place === matching.length - 1;
    const [list, entry] = [index.getBoundingClientRect(), note.link.getBoundingClientRect()];
    index.scrollTop += Math.min(entry.top - list.top, Math.max(entry.bottom - list.bottom, 0));
  }

  function markCurrent(note, isCurrent) {
    note.article.classList.toggle("current", isCurrent);
    note.link.setAttribute("aria-current", isCurrent);
    // The index is one stop for Tab, however long it is.
    note.link.tabIndex = isCurrent ? 0 : -1;
  }

  function followAddress() {
    const note = notes.find((each) => each.link.hash === location.hash);
    if (note && !matching.includes(note)) {
      [words.value, which.value] = ["", "all"];
      filter();
    }
    if (note ?? !location.hash) show(note ?? matching[0]);
  }

  function open(note) {
    if (!note) return false;
    show(note);
    history.replaceState(null, "", note.link.hash);
    scrollTo(0, 0);
    return true;
  }

  const move = (by) => open(matching[matching.indexOf(current) + by]);
  const focusHeading = () => current?.article.querySelector("h2").focus();

  function choose(button) {
    if (chosen) {
      chosen.button.setAttribute("aria-pressed", false);
      for (const each of chosen.marked) each.classList.remove("chosen", "deciding", "here");
    }
    chosen = null;
    stepper.hidden = !button;
    if (!button) return;
    const text = current.article.querySelector(".text");
    const evidence = all(text, `[data-evidence~="${button.dataset.key}"]`);
    const triggers = all(text, `[data-trigger~="${button.dataset.key}"]`);
    evidence.forEach((each) => each.classList.add("chosen"));
    triggers.forEach((each) => each.classList.add("deciding"));
    button.setAttribute("aria-pressed", true);
    text.before(stepper);
    chosen = { button, marked: [...evidence, ...triggers], places: joinAdjacent(evidence), at: -1 };
    stepper.querySelector("[data-do=step]").hidden = chosen.places.length < 2;
  }

  // One place in the text is several elements where other evidence overlaps it.
  function joinAdjacent(segments) {
    const places = [];
    for (const each of segments) {
      const before = each.previousSibling?.nodeName === "SUP" ? each.previousSibling.previousSibling : each.previousSibling;
      if (before && before === places.at(-1)?.at(-1)) places.at(-1).push(each);
      else places.push([each]);
    }
    return places;
  }

  function goToPlace(at) {
    const { places, button } = chosen;
    chosen.at = at % places.length;
    places.forEach((place, number) => place.forEach((each) => each.classList.toggle("here", number === chosen.at)));
    const place = places[chosen.at];
    const name = button.querySelector(".code")?.textContent ?? (button.closest(".queries") ? "Query" : "Left out");
    stepper.firstElementChild.textContent = place
      ? `${name}, ${chosen.at + 1} of ${places.length}: “${place.map((each) => each.textContent).join("")}”`
      : `${name}: no words of its own`;
    return place?.[0];
  }

  // Beside the lists the text scrolls by itself, so the chosen row stays where it is.
  function reveal(segment) {
    const text = current.article.querySelector(".text");
    if (!segment) return;
    if (getComputedStyle(text).overflowY === "visible") return segment.scrollIntoView({ block: "center" });
    const pane = text.getBoundingClientRect();
    text.scrollTop += segment.getBoundingClientRect().top - (pane.top + Math.min(pane.bottom, innerHeight)) / 2;
  }

  function backToList() {
    const { button } = chosen;
    choose(null);
    button.focus();
    button.scrollIntoView({ block: "nearest" });
  }

  async function copyCodes(button) {
    const label = "Copy codes";
    try {
      await navigator.clipboard.writeText(current.codes.join(", "));
      button.textContent = "Copied";
    } catch {
      button.textContent = "Copying is blocked";
    }
    setTimeout(() => { button.textContent = label; }, 2000);
  }

  function turnTo(name, by) {
    move(by);
    const button = current.article.querySelector(`[data-do=${name}]`);
    button.disabled ? focusHeading() : button.focus();
  }

  const actions = {
    step: () => reveal(goToPlace(chosen.at + 1)),
    back: backToList,
    copy: copyCodes,
    previous: () => turnTo("previous", -1),
    next: () => turnTo("next", 1),
    print() {
      document.body.classList.add("one-note");
      print();
    },
  };

  document.querySelector("main").addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.do) {
      actions[button.dataset.do](button);
    } else if (button) {
      // Choosing a row again goes on to its next place, and after the last clears it.
      if (button !== chosen?.button) choose(button);
      else if (chosen.at + 1 >= chosen.places.length || Number.isNaN(chosen.at)) return choose(null);
      actions.step();
    } else if (target.dataset.evidence && getSelection().isCollapsed) {
      const keys = target.dataset.evidence.split(" ");
      const key = keys[(keys.indexOf(chosen?.button.dataset.key) + 1) % keys.length];
      choose(current.article.querySelector(`[data-key="${key}"]`));
      goToPlace(chosen.places.findIndex((place) => place.includes(target)));
      if (getComputedStyle(target.parentElement).overflowY !== "visible") chosen.button.scrollIntoView({ block: "nearest" });
    }
  });

  index.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    open(matching.find((note) => note.link === link));
    // Enter goes into the note. After a click, the arrow keys still move through the index.
    if (event.detail === 0) focusHeading();
  });

  index.addEventListener("keydown", (event) => {
    const place = matching.indexOf(current);
    const by = { ArrowDown: 1, ArrowUp: -1, Home: -place, End: matching.length - 1 - place }[event.key];
    if (by === undefined) return;
    event.preventDefault();
    if (move(by)) current.link.focus();
  });

  words.addEventListener("keydown", (event) => {
    if (event.key === "Enter") focusHeading();
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    current?.link.focus();
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && chosen && backToList());
  document.querySelector(".filter").addEventListener("input", filter);
  addEventListener("hashchange", followAddress);
  addEventListener("afterprint", () => document.body.classList.remove("one-note"));

  document.body.classList.toggle("single", notes.length === 1);
  filter();
  followAddress();
});
