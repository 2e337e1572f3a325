// Live updates, error banners, drafts, times and the chat's keyboard. Pages and forms work without it.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const offline = document.getElementById("offline");
const trouble = document.getElementById("trouble");

// --- Live updates. The stream only names a topic; each element that follows it fetches itself again.

const outdated = new Set(); // ids of elements whose topic was announced after their last request began
const fetching = new Set(); // for each open request, the ids of the live elements that its answer replaces
let pressed = false;
let stream = null;

function refreshOutdated() {
  for (const id of outdated) {
    if (pressed || [...fetching].some((ids) => ids.includes(id))) continue;
    outdated.delete(id);
    const element = document.getElementById(id);
    if (element) htmx.trigger(element, "refresh");
  }
}

function listen() {
  stream?.close();
  // A hidden tab closes its stream: browsers allow six connections to a site, and each stream takes one.
  if (document.hidden || !document.body.dataset.live) return;
  stream = new EventSource(document.body.dataset.live);
  stream.onopen = () => {
    offline.hidden = true;
    if (signedOut()) trouble.hidden = true;
  };
  stream.onmessage = ({ data }) => {
    for (const element of all("[data-topics]")) {
      if (element.dataset.topics.split(" ").includes(data)) outdated.add(element.id);
    }
    refreshOutdated();
  };
  stream.onerror = async () => {
    offline.hidden = signedOut();
    if (!closed()) return; // the browser tries again by itself, until it gets an error status
    const { status, body } = await probe();
    if (status === 401) showError(status, body);
    else setTimeout(resume, 3000);
  };
}

const closed = () => stream?.readyState === EventSource.CLOSED;
const resume = () => closed() && listen();

// A form's answer counts too: arriving late, it would otherwise cover a newer state, and stay.
document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => {
  const ids = all("[data-topics]").filter((element) => target.contains(element)).map(({ id }) => id);
  fetching.add(ids);
  xhr.addEventListener("loadend", () => setTimeout(() => (fetching.delete(ids), refreshOutdated()), 60));
});
// Replacing a button between its press and its release would swallow the click, so that swap is fetched again.
addEventListener("pointerdown", () => (pressed = true));
for (const release of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(release, () => setTimeout(() => ((pressed = false), refreshOutdated())));
}
// A live update whose element a form's answer has replaced would carry off the preserved fields. It is dropped.
document.addEventListener("htmx:beforeSend", ({ detail: { elt } }) => {
  if (!elt.dataset.topics) return;
  elt.addEventListener("htmx:beforeOnLoad", (event) => {
    if (event.target === elt && !elt.isConnected) event.preventDefault(); // a form's own event bubbles here too
  });
});
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (pressed && detail.requestConfig.elt.dataset.topics) {
    detail.shouldSwap = false;
    outdated.add(detail.requestConfig.elt.id);
  }
});

document.addEventListener("visibilitychange", listen);
addEventListener("pageshow", listen);
addEventListener("focus", resume);
addEventListener("online", listen);
addEventListener("offline", () => (offline.hidden = !stream));
addEventListener("pagehide", () => stream?.close());

// --- Errors. What was typed stays where it is.

const signedOut = () => !trouble.hidden && trouble.dataset.status === "401";

// `form` is the form that was sent, or absent for a request that the page made itself.
function showError(status, body, form) {
  let detail = "Seconder did not answer. Check your connection, and try again.";
  try {
    detail = JSON.parse(body).detail ?? detail;
  } catch {
    // not one of our errors
  }
  const typed = (form ?? document).querySelector("textarea:not([readonly])")?.value;
  const [words, signIn] = trouble.children;
  words.textContent = typed ? `${detail} What you typed is still here.` : detail;
  signIn.hidden = status !== 401;
  signIn.search = new URLSearchParams({ next: location.pathname });
  // The page's next success hides its own error, but must not hide that a person's form did not arrive.
  const byPerson = form || (!trouble.hidden && trouble.dataset.by === "person");
  Object.assign(trouble.dataset, { status, by: byPerson ? "person" : "page" });
  trouble.hidden = false;
  if (signedOut()) offline.hidden = true;
}

// Whether a form would get through just now.
async function probe() {
  try {
    const options = { headers: { "HX-Request": "true" }, cache: "no-store", signal: AbortSignal.timeout(20000) };
    const answer = await fetch(document.body.dataset.probe, options);
    return { ok: answer.ok, status: answer.status, body: await answer.text() };
  } catch {
    return { ok: false, status: 0, body: "" };
  }
}

document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig, xhr } }) => {
  const form = requestConfig.verb === "get" ? null : requestConfig.elt;
  if (xhr.status >= 200 && xhr.status < 400) {
    if (form || signedOut() || trouble.dataset.by === "page") trouble.hidden = true;
    if (form) resume();
  } else if (form || xhr.status) {
    showError(xhr.status, xhr.responseText, form); // a page's own lost connection has the stream's banner
  }
});

document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.requestConfig?.verb !== "post") return;
  document.querySelector("main [role=alert]")?.scrollIntoView({ block: "nearest" });
});

// Signing in again changes the CSRF token, and a page left open still holds the old one.
function renewToken({ target: form }) {
  const token = document.cookie.match(/(?:^|; )seconder_csrf=([^;]+)/)?.[1];
  if (token && form.elements.csrfmiddlewaretoken) form.elements.csrfmiddlewaretoken.value = token;
}
document.addEventListener("submit", renewToken, { capture: true });

// An ordinary form leaves the page. It ignores a second tap, and one that holds prose checks the connection first.
let cleared = null;
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form === cleared || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.querySelector("textarea")) {
    event.preventDefault();
    const { ok, status, body } = await probe();
    if (!ok) {
      form.ariaBusy = null;
      return showError(status, body, form);
    }
    cleared = form;
    form.requestSubmit(submitter);
    cleared = null;
  }
  markSent(form);
  setTimeout(() => (form.ariaBusy = null), 5000); // the person may have stopped the browser
});

const back = document.getElementById("back");
if (back) Object.assign(back, { hidden: history.length < 2, onclick: () => history.back() });

// --- Drafts. What is typed and not sent outlasts a swap, and leaving the page in this tab.

if (document.querySelector("[autocomplete=current-password]")) sessionStorage.clear(); // for the next person
const drafts = new Map(JSON.parse(sessionStorage.getItem(location.pathname)));
const sent = new Set(); // keys of the fields that are on their way to the server
const kept = document.createElement("div"); // shows the drafts whose fields are gone
document.querySelector(".banners")?.append(kept);

function textFields() {
  const typed = all("form[method=post] :is(textarea, input):not([readonly])").filter(({ type }) =>
    ["textarea", "text", "search", "url", "email", "number"].includes(type),
  );
  const keyOf = ({ id, ariaLabel, form, name }) => id || ariaLabel || `${form.getAttribute("action")} ${name}`;
  return new Map(typed.map((field) => [keyOf(field), field]));
}

function markSent(form) {
  const keys = [...textFields()].filter(([, field]) => field.form === form).map(([key]) => key);
  for (const key of keys) sent.add(key);
  return keys;
}

function noteDrafts() {
  for (const [key, { value, defaultValue }] of textFields()) {
    if (value.trim() && value !== defaultValue) drafts.set(key, value);
    else drafts.delete(key);
  }
}

function showDrafts() {
  const fields = textFields();
  const unsent = [...drafts].filter(([key]) => !sent.has(key));
  for (const [key, text] of unsent) {
    const field = fields.get(key);
    if (field && field.value === field.defaultValue) field.value = text;
  }
  const orphaned = unsent.filter(([key]) => !fields.has(key));
  const shown = JSON.stringify(orphaned);
  if (kept.shown === shown) return; // so that a selection in it survives
  kept.shown = shown;
  kept.hidden = !orphaned.length;
  kept.replaceChildren(...orphaned.map(keptNotice));
}

function keptNotice([key, value]) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const notice = make("div", { className: "notice warn kept", role: "status" });
  notice.append(
    make("span", { textContent: "The page has changed, and your text was not sent." }),
    make("button", { textContent: "Discard", onclick: () => (drafts.delete(key), showDrafts()) }),
    make("textarea", { value, readOnly: true, rows: 2, ariaLabel: "What you typed" }),
  );
  return notice;
}

document.addEventListener("htmx:beforeSwap", noteDrafts);
document.addEventListener("htmx:afterSwap", showDrafts);
document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  const keys = markSent(elt);
  xhr.addEventListener("loadend", () => {
    const arrived = xhr.status >= 200 && xhr.status < 400;
    for (const key of keys) if (sent.delete(key) && arrived) drafts.delete(key);
    showDrafts();
  });
});
addEventListener("pagehide", () => {
  noteDrafts();
  sessionStorage.setItem(location.pathname, JSON.stringify([...drafts].filter(([key]) => !sent.has(key))));
});
addEventListener("pageshow", () => {
  for (const form of all("form[aria-busy]")) form.ariaBusy = null;
  sent.clear();
});
// A field that comes filled in shows what is stored now, which an abandoned edit must not cover.
for (const [key, field] of textFields()) if (field.defaultValue) drafts.delete(key);
showDrafts();

// --- Times

document.cookie = `seconder_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// [unit, its seconds, how many it takes]. Counts are rounded down, and 90 days must not read as "2 months".
const UNITS = [["year", 31536000, 2], ["month", 2592000, 4], ["day", 86400, 1], ["hour", 3600, 1], ["minute", 60, 1]];
const relative = new Intl.RelativeTimeFormat("en", { style: "long" });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function showTimes() {
  for (const element of all("time[datetime]")) {
    const time = new Date(element.dateTime);
    const seconds = (time - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size, least]) => Math.abs(seconds) >= size * least) ?? [];
    const soon = seconds > 5 ? "in under a minute" : "just now";
    const since = unit ? relative.format(Math.trunc(seconds / size), unit) : soon;
    const exact = element.classList.contains("exact");
    element.title = exact ? since : absolute.format(time);
    if (!exact) element.textContent = since;
  }
}
showTimes();
setInterval(showTimes, 20000);

// On a phone the navigation is wider than the screen.
const here = document.querySelector('.top [aria-current="page"]');
here?.parentNode.scrollTo(here.offsetLeft - innerWidth / 2, 0);

// --- Chat

const page = document.documentElement;
const inChat = Boolean(document.querySelector(".thread"));
let following = true;

function follow() {
  if (inChat && following) scrollTo(0, page.scrollHeight);
}
follow();

document.addEventListener("htmx:beforeSwap", () => {
  following = page.scrollHeight - page.scrollTop - page.clientHeight < 120;
});
document.addEventListener("htmx:afterSwap", () => (showTimes(), follow()));

document.addEventListener("keydown", (event) => {
  const sends = event.key === "Enter" && !event.shiftKey && !event.isComposing;
  if (sends && event.target.matches(".composer textarea")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.successful || !detail.elt.matches(".composer")) return;
  const box = detail.elt.elements.text;
  box.value = box.value.replace(detail.requestConfig.parameters.text, ""); // keeps what was typed meanwhile
  following = true;
  follow();
});
