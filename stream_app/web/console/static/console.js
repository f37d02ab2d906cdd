// Keys, the place in the queue and the draft of a note. Every page works without this script.
"use strict";

const DOUBLE_CLICK_MS = 400;
const all = (selector) => [...document.querySelectorAll(selector)];
const recall = (name) => JSON.parse(sessionStorage.getItem(name));
const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
const allRows = () => all("[data-row]");
const linkOf = (row) => row.querySelector("a");
const isFree = (row) => !row.querySelector(".held");
const focusedRow = () => document.activeElement.closest("[data-row]");
const queuePage = () => document.getElementById("queue")?.dataset.page;

function focusRow(row) {
  if (!row) return;
  linkOf(row).focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function moveBy(step) {
  const rows = allRows();
  const row = focusedRow();
  focusRow(row ? rows[rows.indexOf(row) + step] : (rows.find(isFree) ?? rows[0]));
}

// A key presses the control that names it. Undo is first of all for what was just done; other
// keys go to the focused row's control, or to the page's own, and never to another row's.
function controlFor(key) {
  const controls = all("[data-key]").filter((each) => each.dataset.key === key);
  const row = focusedRow();
  return (
    controls.find((each) => each.closest(".done")) ??
    controls.find((each) => row?.contains(each)) ??
    controls.find((each) => !each.closest("[data-row]"))
  );
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.closest(".why"))) {
      event.preventDefault(); // or Enter would open the row that gets the focus back
      const row = document.querySelector(".noted");
      event.target.blur();
      focusRow(row);
      event.target.closest("[popover]")?.hidePopover();
    }
    return;
  }
  const key = event.key.toLowerCase();
  const isOff = localStorage.getItem("keys") === "off";
  if (isOff || (document.querySelector(":popover-open") && key !== "?")) return;
  if (key === "escape") document.activeElement.blur();
  if (key === "j" || key === "k") return moveBy(key === "j" ? 1 : -1);
  const control = controlFor(key);
  if (!control || event.repeat) return; // a held key must not decide on a whole queue
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

// After a decision the page loads afresh. Come back to the same row, or to the first after it that
// is still there and that no colleague has. Rows are known by their links, never by their number.
function keepPlace() {
  const rows = allRows();
  const here = queuePage() ?? location.pathname + location.search;
  const place = recall("place");
  // On a case's page a chosen row takes F and G from the case, so it is kept only between rows.
  if (place?.page === here && (place.decided || !document.querySelector(".heading.case"))) {
    const [same, ...following] = place.links.map((link) => rows.find((row) => linkOf(row).href === link));
    focusRow(same ?? following.find((row) => row && isFree(row)) ?? (queuePage() && rows.findLast(isFree)));
  }
  if (place) remember("place", { ...place, decided: false });
  const note = (element, decided) => {
    const row = element?.closest("[data-row]");
    const links = row && rows.slice(rows.indexOf(row)).map((each) => linkOf(each).href);
    if (row) remember("place", { page: here, links, decided });
  };
  document.addEventListener("focusin", ({ target }) => note(target, false));
  document.addEventListener("submit", ({ submitter }) => note(submitter, true));
}

// A case's page goes on through the page of the queue that it was opened from.
function followQueue() {
  if (queuePage()) return remember("queue", queuePage());
  const page = recall("queue");
  if (!page || location.pathname === "/") return;
  document.querySelector("[data-key='1']")?.setAttribute("href", page);
  const next = document.getElementById("next-alert");
  if (next) next.search += `&${new URL(page, location).searchParams}`;
}

// The draft outlives whatever replaces the page, until the server says that it was saved.
function keepNote() {
  if (document.querySelector(".done.saved")) sessionStorage.removeItem(recall("sent note"));
  sessionStorage.removeItem("sent note");
  const field = document.querySelector(".why input");
  const subject = document.querySelector(".heading.case h1, #drawn .id")?.textContent;
  const draft = `note ${location.pathname} ${subject}`;
  if (field) {
    field.value ||= recall(draft) ?? "";
    field.addEventListener("input", () => remember(draft, field.value));
    field.addEventListener("focus", (event) => event.relatedTarget?.closest("[data-row]")?.classList.add("noted"));
    field.addEventListener("blur", () => document.querySelector(".noted")?.classList.remove("noted"));
  }
  document.addEventListener("submit", ({ target }) => {
    const note = target.elements.note;
    if (target.matches("[action='/sign-out']")) return sessionStorage.clear();
    if (!note) return;
    if (!field) return remember("sent note", recall("last draft"));
    note.value ||= field.value; // a trust has a form of its own
    remember(draft, note.value);
    remember("sent note", draft);
    remember("last draft", draft);
  });
}

// The second half of a double click may land on the next page, where another row has moved up.
function ignoreDoubleClick(event) {
  if (!event.detail || !event.target.closest("button")?.form?.matches("[method=post]")) return;
  const last = recall("click");
  const now = { time: Date.now(), x: event.screenX, y: event.screenY };
  const isAgain = last && now.time - last.time < DOUBLE_CLICK_MS && Math.hypot(now.x - last.x, now.y - last.y) < 5;
  if (event.detail > 1 || isAgain) event.preventDefault();
  else remember("click", now);
}

function submitOnce() {
  let sent = false;
  document.addEventListener("submit", (event) => {
    if (sent) event.preventDefault();
    sent = true;
    setTimeout(() => (sent = false), 15000);
  });
  addEventListener("pageshow", () => (sent = false));
}

function offerKeys() {
  const keysOn = document.getElementById("keys-on");
  keysOn.checked = localStorage.getItem("keys") !== "off";
  keysOn.addEventListener("change", () => localStorage.setItem("keys", keysOn.checked ? "on" : "off"));
  document.addEventListener("keydown", onKey);
}

// These two are in place before the first button is drawn.
document.addEventListener("click", ignoreDoubleClick, true);
submitOnce();
document.addEventListener("DOMContentLoaded", () => {
  offerKeys();
  keepPlace();
  followQueue();
  keepNote();
});
