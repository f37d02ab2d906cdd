// Keys and the place in the queue. Every page works without this script.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const rows = all("[data-row]");
const here = location.pathname + location.search;
const linkOf = (row) => row.querySelector("a");
const focusedRow = () => document.activeElement.closest("[data-row]");

const recall = (name) => JSON.parse(sessionStorage.getItem(name));
const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));

function focusRow(index) {
  const row = rows[Math.max(0, Math.min(index, rows.length - 1))];
  if (!row) return;
  linkOf(row).focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

// A key presses the control that names it. Undo is first of all for what was just done; other
// keys go to the focused row's control, or to the page's own, and never to another row's.
function controlFor(key) {
  const controls = all("[data-key]").filter((each) => each.dataset.key === key && !each.hidden);
  const row = focusedRow();
  return (
    controls.find((each) => each.closest(".done")) ??
    controls.find((each) => row?.contains(each)) ??
    controls.find((each) => !each.closest("[data-row]"))
  );
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    const finished = event.key === "Enter" && event.target.closest(".why");
    if (event.key === "Escape" || finished) event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  if (!keysOn.checked || (document.querySelector(":popover-open") && key !== "?")) return;
  if (key === "escape") document.activeElement.blur();
  if (key === "j" || key === "k") {
    focusRow(rows.indexOf(focusedRow()) + (key === "j" ? 1 : -1));
    return;
  }
  const control = controlFor(key);
  if (!control || event.repeat) return; // a held key must not decide on a whole queue
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
}

// After a decision the page loads afresh. Come back to the same row, or to the one in its place.
function keepPlace() {
  const place = recall("place");
  // On a case's page a chosen row takes F and G from the case, so it is kept only between rows.
  if (place?.page === here && (place.decided || !document.querySelector(".actions"))) {
    const same = rows.findIndex((row) => linkOf(row).href === place.link);
    focusRow(same >= 0 ? same : place.index);
  }
  if (place) remember("place", { ...place, decided: false });
  for (const type of ["focusin", "submit"]) {
    document.addEventListener(type, ({ target }) => {
      const row = target.closest("[data-row]");
      if (!row) return;
      const link = linkOf(row).href;
      remember("place", { page: here, link, index: rows.indexOf(row), decided: type === "submit" });
    });
  }
}

// A case's page offers the alert that followed it in the queue, with the queue's filters.
function followQueue() {
  if (location.pathname === "/") {
    const end = document.getElementById("next-page")?.href ?? location.href;
    remember("queue", { page: here, links: [...rows.map((row) => linkOf(row).href), end] });
    return;
  }
  const queue = recall("queue");
  if (!queue) return;
  document.querySelector("[data-key='1']")?.setAttribute("href", queue.page);
  const next = document.getElementById("next-alert");
  const index = queue.links.indexOf(location.href);
  if (next && index >= 0) {
    next.href = queue.links[index + 1];
    next.hidden = false;
  }
}

function submitOnce() {
  let sent = false;
  document.addEventListener("submit", (event) => {
    if (sent) event.preventDefault();
    sent = true;
    setTimeout(() => (sent = false), 3000);
  });
  addEventListener("pageshow", () => (sent = false));
}

const keysOn = document.getElementById("keys-on");
keysOn.checked = localStorage.getItem("keys") !== "off";
keysOn.addEventListener("change", () => localStorage.setItem("keys", keysOn.checked ? "on" : "off"));
document.addEventListener("keydown", onKey);
keepPlace();
followQueue();
submitOnce();
