// Saves files that the page makes.

// As in the warehouse's other files for spreadsheets, an apostrophe keeps text from being run as a formula.
function csvCell(value) {
  if (typeof value !== "string") return Number.isNaN(value) ? "" : (value ?? "");
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

function save(name, ending, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = `${name.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase()}.${ending}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// The first of `rows` has the headings.
export function saveCsv(name, rows) {
  save(name, "csv", "text/csv", `\ufeff${rows.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("")}`);
}

// `warehouse list --file` needs the names unchanged, so this is a text file and not one for spreadsheets.
export const saveNames = (name, names) => save(name, "txt", "text/plain", `${["accession", ...names].join("\n")}\n`);
