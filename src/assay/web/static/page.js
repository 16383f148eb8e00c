// The theme, rows that can be clicked, and the progress of a running update.

const root = document.documentElement;
const POLL_MILLISECONDS = 1500;

if (localStorage.theme) root.dataset.theme = localStorage.theme;

// The cookie has the token now, so a copied address or a screenshot need not.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

function switchTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  localStorage.theme = root.dataset.theme = next;
  dispatchEvent(new Event("theme"));
}

function followRow(event) {
  const row = event.target.closest("tr.linked");
  if (row && !event.target.closest("a") && getSelection().isCollapsed) row.querySelector("a").click();
}

let sawUpdate = false;

function show({ entry, running }) {
  const stale = String(entry) !== document.body.dataset.entry;
  // An update that stops publishes nothing, but leaves an error to show.
  if (!running && (stale || sawUpdate) && document.querySelector("[data-follows]")) location.reload();
  sawUpdate = Boolean(running);
  const written = Object.values(running?.staged ?? {}).reduce((sum, rows) => sum + rows, 0);
  say(
    running
      ? `Updating ${running.table}. ${written.toLocaleString("en")} rows are staged so far.`
      : stale && "The tables have changed. Reload the page to see them.",
  );
  for (const node of document.querySelectorAll(".node")) {
    const current = node.dataset.table === running?.table;
    node.classList.toggle("running", current);
    node.classList.toggle("staged", !current && Object.hasOwn(running?.staged ?? {}, node.dataset.table));
  }
}

function say(text) {
  const live = document.getElementById("live");
  live.hidden = !text;
  if (text && live.textContent !== text) live.textContent = text;
}

async function askServer() {
  const answer = await fetch("/pulse");
  if (answer.status === 403) say("The server has a new token. Open the link that it printed.");
  else show(await answer.json());
}

async function poll() {
  try {
    if (!document.hidden) await askServer();
  } catch {
    say("The server is not responding. Start it again with: assay ui");
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.addEventListener("click", followRow);
  poll();
});
