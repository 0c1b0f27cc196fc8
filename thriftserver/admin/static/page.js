// Asks the admin API every two seconds, and redraws the parts whose answers have changed.

import { memoryChart, planTree } from "./drawings.js";
import { clock, count, duration, element, note, ratio, share, size, table } from "./elements.js";

const REFRESH_MILLISECONDS = 2000;
const byId = (id) => document.getElementById(id);
const drawnFrom = new Map();
let token = null; // for a server without logins; kept only until the page is left
let followed = null; // the id of the unfinished statement whose details are open
let pressing = false; // a button that is replaced between press and release gets no click

async function call(path, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  // From `origin`, because fetch refuses an address that holds a login.
  const response = await fetch(new URL(`api/${path}`, location.origin + location.pathname), request);
  const answer = await response.json();
  if (!response.ok) {
    const needsToken = response.status === 401 && !response.headers.has("WWW-Authenticate");
    throw Object.assign(new Error(answer.error), { status: response.status, needsToken });
  }
  return answer;
}

function askForToken(reason) {
  const dialog = byId("login");
  byId("login-reason").textContent = reason;
  byId("token").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? byId("token").value.trim() : null);
  });
}

async function kill(id) {
  try {
    await call("kill", { id });
    await refresh();
  } catch (error) {
    if (!error.needsToken) report(error.message);
    else if ((token = await askForToken(error.message))) await kill(id);
  }
}

function report(problem) {
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
}

function draw(id, data, content) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(id) === text || pressing) return;
  drawnFrom.set(id, text);
  byId(id).replaceChildren(...[content(data)].flat());
}

function showDetails(...content) {
  byId("detail").replaceChildren(...content.filter(Boolean));
  if (!byId("details").open) byId("details").showModal();
}

const link = (content, onclick) => element("button", { class: "link", onclick }, content);
const killButton = (label) => (row) => element("button", { onclick: () => kill(row.id) }, label);
const outcome = (s) => element("span", { class: s.outcome.replace(" ", "-"), title: s.error ?? "" }, s.outcome);

async function showStatement(id) {
  followed = id;
  const s = await call(`queries/${id}`).catch((error) => report(error.message));
  if (followed !== id) return;
  followed = s?.progress === undefined ? null : id;
  if (!s) return;
  showDetails(
    element("h2", {}, `Statement ${s.id}`),
    element("p", {}, outcome(s), ` · ${s.user} · ${clock(s.started)} · ${duration(s.seconds)} · rows: ${count(s.rows)}`),
    element("pre", {}, s.text),
    s.error && element("pre", { class: "failed" }, `[${s.condition}] ${s.error}`),
    planTree(s.plan),
  );
}

const STATEMENT_COLUMNS = [
  ["Started", (s) => clock(s.started)],
  ["User", (s) => s.user],
  ["Statement", (s) => link(element("code", {}, s.text.slice(0, 300)), () => showStatement(s.id)), "wide"],
  ["Time", (s) => duration(s.seconds), "number"],
  ["Rows", (s) => count(s.rows), "number"],
  ["Outcome", outcome],
];

const RUNNING_COLUMNS = [
  ...STATEMENT_COLUMNS.slice(0, -1),
  ["State", outcome],
  ["Progress", (s) => element("progress", { value: s.progress })],
  ["", killButton("Stop")],
];

const SESSION_COLUMNS = [
  ["User", (s) => s.user],
  ["From", (s) => `${s.address} (${s.transport})`],
  ["Database", (s) => s.database],
  ["Opened", (s) => clock(s.started)],
  ["Idle", (s) => duration(s.idle_seconds), "number"],
  ["", killButton("Close")],
];

const SIZE_COLUMNS = [
  ["Raw", (c) => size(c.raw_bytes), "number"],
  ["Stored", (c) => size(c.stored_bytes), "number"],
  ["Compression", (c) => ratio(c.raw_bytes, c.stored_bytes), "number"],
];

function showColumns(entry) {
  const columns = [["Column", (c) => c.name], ["Type", (c) => c.type], ...SIZE_COLUMNS];
  showDetails(element("h2", {}, `Cached columns of ${entry.name}`), table(columns, entry.columns));
}

const CACHE_COLUMNS = [
  ["Name", (e) => (e.columns.length ? link(e.name, () => showColumns(e)) : e.name), "wide"],
  ["Level", (e) => e.storage_level],
  ["Place", (e) => e.place],
  ["Rows", (e) => count(e.rows), "number"],
  ...SIZE_COLUMNS,
  ["Hits", (e) => count(e.hits), "number"],
  ["Batches pruned", (e) => share(e.batches_skipped, e.batches_read + e.batches_skipped), "number"],
];

function cacheSection(cache) {
  if (!cache) return note("Only administrators see the cache.");
  const waiting = Object.entries(cache.kept).filter(([, problem]) => problem);
  return [
    table(CACHE_COLUMNS, cache.entries, "Nothing is cached."),
    ...waiting.map(([name, problem]) => note(`${name} is to be kept cached, but: ${problem}`)),
  ];
}

const WORKER_COLUMNS = [
  ["Worker", (w) => w.address],
  ["Tasks / threads", (w) => `${w.tasks} / ${w.threads}`, "number"],
  ["Memory", (w) => size(w.resident_bytes), "number"],
  ["Limit", (w) => size(w.limit_bytes), "number"],
  ["On disk", (w) => size(w.spilled_bytes), "number"],
  ["Cached", (w) => w.cached.map((entry) => `${entry.name} ${size(entry.bytes)}`).join(", "), "wide"],
];

function workersSection(cluster) {
  if (!cluster) return note("Only administrators see the workers.");
  if (!cluster.connected) return note(`Reconnecting to the scheduler at ${cluster.scheduler}.`);
  return [
    table(WORKER_COLUMNS, cluster.workers, "No worker has joined."),
    ...cluster.workers.filter((w) => w.problem).map((w) => note(`The worker ${w.address} ${w.problem}.`)),
  ];
}

function tiles(status) {
  const figures = {
    Sessions: count(status.sessions),
    "Running / queued": `${status.running} / ${status.queued}`,
    Statements: count(status.statements),
    Failed: count(status.failed),
    "Cache hit rate": share(status.cache_scans, status.cache_scans + status.file_scans),
    "Memory limit used": share(status.reserved_bytes, status.limit_bytes),
  };
  return Object.entries(figures).map(([title, figure]) =>
    element("div", { class: "tile" }, element("small", {}, title), element("strong", {}, figure)),
  );
}

async function refresh() {
  const [status, statements, sessions, memory] = await Promise.all(
    ["status", "queries", "sessions", "memory"].map((path) => call(path)),
  );
  const cache = status.is_admin ? await call("cache") : null;
  byId("summary").textContent = `${status.version} · ${status.state} on port ${status.port} · up for ${duration(status.uptime_seconds)}`;
  draw("tiles", status, tiles);
  draw("running", statements.filter((s) => "progress" in s), (rows) => table(RUNNING_COLUMNS, rows, "Nothing is running."));
  draw("recent", statements.filter((s) => !("progress" in s)), (rows) => table(STATEMENT_COLUMNS, rows, "None yet."));
  draw("sessions", sessions, (rows) => table(SESSION_COLUMNS, rows, "No session is open."));
  draw("memory", memory, (samples) => memoryChart(samples, status.limit_bytes));
  draw("cache", cache, cacheSection);
  byId("cluster").hidden = !status.cluster;
  if (status.cluster) draw("workers", status.is_admin ? await call("workers") : null, workersSection);
  if (followed) await showStatement(followed);
  report("");
}

async function keepRefreshing() {
  if (!document.hidden) {
    await refresh().catch((error) => report(error.status ? error.message : "The server does not answer."));
  }
  setTimeout(keepRefreshing, REFRESH_MILLISECONDS);
}

byId("details").addEventListener("close", () => (followed = null));
for (const event of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) {
  addEventListener(event, ({ buttons }) => (pressing = buttons > 0));
}
keepRefreshing();
