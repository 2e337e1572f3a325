// Live updates, relative times, error banners and the chat's keyboard. Pages and forms work without it.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];

// --- Live updates. The stream only names a topic; each element that follows it fetches itself again.

const behind = new Set(); // ids of elements that have heard news since their last request began
const fetching = new Set(); // for each open request, the ids of the live elements that its answer replaces
let pressed = false;
let stream = null;

function catchUp() {
  for (const id of behind) {
    if (pressed || [...fetching].some((ids) => ids.includes(id))) continue;
    behind.delete(id);
    const element = document.getElementById(id);
    if (element) htmx.trigger(element, "refresh");
  }
}

function listen() {
  stream?.close();
  // A hidden tab lets go: browsers allow six connections to a site, and each stream takes one.
  if (document.hidden || !document.body.dataset.live) return;
  stream = new EventSource(document.body.dataset.live);
  stream.onopen = () => (document.getElementById("offline").hidden = true);
  stream.onmessage = ({ data }) => {
    for (const element of all("[data-topics]")) {
      if (element.dataset.topics.split(" ").includes(data)) behind.add(element.id);
    }
    catchUp();
  };
  stream.onerror = () => {
    document.getElementById("offline").hidden = false;
    if (stream.readyState === EventSource.CLOSED) setTimeout(listen, 3000); // an error status ends retrying
  };
}

// A form's answer counts too: arriving late, it would otherwise cover a newer state, and stay.
document.addEventListener("htmx:beforeSend", ({ detail: { target, xhr } }) => {
  const ids = all("[data-topics]").filter((element) => target.contains(element)).map(({ id }) => id);
  fetching.add(ids);
  xhr.addEventListener("loadend", () => setTimeout(() => (fetching.delete(ids), catchUp()), 60));
});
// Replacing a button between its press and its release would swallow the click, so that swap is fetched again.
addEventListener("pointerdown", () => (pressed = true));
for (const release of ["pointerup", "pointercancel", "blur"]) {
  addEventListener(release, () => setTimeout(() => ((pressed = false), catchUp())));
}
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (pressed && detail.requestConfig.elt.dataset.topics) {
    detail.shouldSwap = false;
    behind.add(detail.requestConfig.elt.id);
  }
});

document.addEventListener("visibilitychange", listen);
addEventListener("pageshow", listen);
addEventListener("pagehide", () => stream?.close());

// --- Errors. What was typed stays where it is.

document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  const banner = document.getElementById("trouble");
  const byPerson = !elt.dataset.topics;
  if (xhr.status >= 200 && xhr.status < 400) {
    if (byPerson || banner.dataset.status === "401") banner.hidden = true;
    return;
  }
  if (!byPerson && xhr.status === 0) return; // the stream's own banner says so
  let detail = "Seconder did not answer. What you typed is still here; try again.";
  try {
    detail = JSON.parse(xhr.responseText).detail;
  } catch {
    // not one of our errors
  }
  Object.assign(banner, { textContent: detail, hidden: false }).dataset.status = xhr.status;
});

// Signing in again changes the CSRF token, and a page left open still holds the old one.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = document.cookie.match(/(?:^|; )seconder_csrf=([^;]+)/)?.[1];
  if (token && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = token;
});

// --- Times

const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { style: "long" });

function showTimes() {
  for (const element of all("time[datetime]")) {
    const time = new Date(element.dateTime);
    const seconds = (time - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const soon = seconds > 5 ? "in under a minute" : "just now";
    element.textContent = unit ? relative.format(Math.trunc(seconds / size), unit) : soon;
    element.title = time.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }
}
showTimes();
setInterval(showTimes, 20000);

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
