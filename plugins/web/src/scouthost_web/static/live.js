// Keeps a page up to date: it asks for the same address again, and swaps in the `data-live` parts that have changed.
"use strict";

const SHORTEST_PAUSE = 1500;
// What the server last sent for each part. The page itself differs from that once a reader has opened something.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
let isPressing = false;

function isInUse(part) {
  const selection = getSelection();
  return isPressing || (!selection.isCollapsed && selection.containsNode(part, true));
}

// Returns what tells a control from the others, so that the focus never moves to one that does something else.
function identity(control) {
  const form = control.form ? control.form.action + new URLSearchParams(new FormData(control.form)) : "";
  return [control.tagName, control.getAttribute("href"), control.closest("details")?.id, form].join(" ");
}

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) ? identity(document.activeElement) : null;
  const opened = [...part.querySelectorAll("details[open]")].map((details) => details.id);
  const scrolled = [...part.querySelectorAll("[tabindex]")].map((box) => ({
    left: box.scrollLeft,
    top: box.matches(".log") && box.scrollTop + box.clientHeight >= box.scrollHeight - 2 ? 1e9 : box.scrollTop,
  }));
  part.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  part.querySelectorAll("[tabindex]").forEach((box, index) => box.scrollTo(scrolled[index]));
  const controls = [...part.querySelectorAll("a, button, summary, [tabindex]")];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

// Returns whether the page may change again.
async function update() {
  const response = await fetch(location.href, { redirect: "manual" });
  if (response.type === "opaqueredirect") {
    location.reload(); // a run has ended, and leads on to its job
    return false;
  }
  document.getElementById("offline").hidden = response.status !== 401;
  if (!response.ok) return true;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  let isBehind = false;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const part = document.getElementById(fresh.id);
    if (!part || sent.get(fresh.id) === fresh.innerHTML) continue;
    if (isInUse(part)) {
      isBehind = true;
    } else {
      sent.set(fresh.id, fresh.innerHTML);
      swap(part, fresh);
    }
  }
  return isBehind || "updates" in page.body.dataset;
}

async function keepUpdating() {
  const began = performance.now();
  try {
    if (!document.hidden && !(await update())) return;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  // A page that is slow to make is asked for less often.
  setTimeout(keepUpdating, Math.max(SHORTEST_PAUSE, 4 * (performance.now() - began)));
}

addEventListener("pointerdown", () => (isPressing = true));
for (const event of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(event, () => (isPressing = false));
for (const log of document.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
if ("updates" in document.body.dataset) setTimeout(keepUpdating, SHORTEST_PAUSE);
