// Completes a /command in the chat's box. The server says what may come next; without this, commands are typed in full.
"use strict";

for (const box of document.querySelectorAll(".composer textarea")) {
  const list = box.form.querySelector("[role=listbox]");
  let active = -1;
  let request = null;

  const highlight = (index) => {
    active = index;
    [...list.children].forEach((option, place) => (option.ariaSelected = String(place === index)));
    list.children[index]?.scrollIntoView({ block: "nearest" });
    if (index < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", list.children[index].id);
  };

  // An answer may arrive after the person has moved to an option. Enter must still choose it, and not send.
  const show = (completions) => {
    const chosen = list.children[active]?.completed;
    list.replaceChildren(
      ...completions.map(({ text, label, hint }, place) => {
        const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
        const option = make("li", { id: `completion-${place}`, role: "option", completed: text });
        option.append(make("code", { textContent: label }), make("span", { textContent: hint }));
        return option;
      }),
    );
    list.hidden = !completions.length;
    highlight(completions.findIndex(({ text }) => text === chosen));
  };

  const close = () => (request?.abort(), show([]));

  const update = async () => {
    const text = box.value;
    if (!text.startsWith("/") || text.length > 500 || box.selectionEnd < text.length) return close();
    request?.abort();
    request = new AbortController();
    // In the body, so that what is typed stays out of access logs.
    const body = new URLSearchParams({ text, csrfmiddlewaretoken: box.form.elements.csrfmiddlewaretoken.value });
    try {
      const answer = await fetch(list.dataset.url, { method: "POST", body, signal: request.signal });
      show((await answer.json()).completions ?? []);
    } catch (error) {
      if (error.name !== "AbortError") show([]);
    }
  };

  const choose = (option) => {
    box.value = option.completed;
    show([]);
    update();
  };

  // A button whose command is unfinished puts it in the box.
  document.addEventListener("click", (event) => {
    const text = event.target.closest(".offered button")?.value ?? "";
    if (!/[= ]$/.test(text)) return;
    event.preventDefault();
    box.value = text;
    box.focus();
    update();
  });

  box.addEventListener("input", () => (highlight(-1), update()));
  box.addEventListener("blur", close);
  box.form.addEventListener("submit", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  list.addEventListener("click", ({ target }) => target.closest("li") && choose(target.closest("li")));
  box.addEventListener("keydown", (event) => {
    const count = list.children.length;
    if (!count || event.isComposing || event.shiftKey) return;
    if (event.key === "ArrowDown") highlight((active + 1) % count);
    else if (event.key === "ArrowUp") highlight((Math.max(active, 0) + count - 1) % count);
    else if (event.key === "Escape") close();
    else if (event.key === "Tab" || (event.key === "Enter" && active >= 0)) choose(list.children[Math.max(active, 0)]);
    else return;
    event.preventDefault();
    event.stopPropagation(); // or Enter would send
  });
}
