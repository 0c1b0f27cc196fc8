// Building blocks. Text only ever becomes a text node, so nothing that a user wrote is read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text) => element("p", { class: "empty" }, text);

// Each column is [title, row => content, class].
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return note(whenEmpty);
  const line = (tag, content) =>
    element("tr", {}, columns.map((column) => element(tag, { class: column[2] ?? "" }, content(column))));
  return element(
    "table",
    {},
    element("thead", {}, line("th", ([title]) => title)),
    element("tbody", {}, rows.map((row) => line("td", ([, content]) => content(row)))),
  );
}

export const count = (number) => number?.toLocaleString("en") ?? "–";
export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString("en-GB");
export const share = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
export const ratio = (raw, stored) => (raw && stored ? `${count(Number((raw / stored).toFixed(1)))}×` : "–");

export function size(bytes) {
  if (bytes === null) return "–";
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}
