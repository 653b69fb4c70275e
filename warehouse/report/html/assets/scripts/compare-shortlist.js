// Shows the ticked accessions side by side, and downloads them.

import { cellAt, csvRows, headingNotes } from "./compare-columns.js";
import { button, code, make, none, quiet } from "./dom.js";
import { saveCsv, saveNames } from "./download.js";
import { counted } from "./format.js";

const MAX_SIDE_BY_SIDE = 20;

export function shortlist(data, columns, ticked, clear) {
  if (!ticked.length)
    return [none("Tick accessions in the table or the plot to compare them here, and to download them.")];
  const [[name, ...rest], shown] = [columns, ticked.slice(0, MAX_SIDE_BY_SIDE)];
  const head = make("tr", {}, make("th"), ...shown.map((i) => make("th", { scope: "col" }, ...name.cell(i))));
  const rows = rest.map((column) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, column.label, ...headingNotes(column)),
      ...shown.map((i) => cellAt(column, i)),
    ),
  );
  const table = make("table", { className: "side-by-side" }, make("thead", {}, head), make("tbody", {}, ...rows));
  const tools = make(
    "div",
    { className: "tools" },
    make(
      "span",
      { className: "place" },
      counted(ticked.length, "accession"),
      shown.length < ticked.length && `, of which the first ${shown.length} are shown`,
    ),
    button("Download CSV", () => saveCsv("shortlist", csvRows(columns, ticked))),
    button("Download as a list", () =>
      saveNames(
        "shortlist",
        ticked.map((i) => data.names[i]),
      ),
    ),
    button("Clear", clear),
  );
  return [
    make("div", { className: "view" }, tools, make("div", { className: "scroll" }, table)),
    quiet("To use the list in analyses: ", code("warehouse list shortlist --file shortlist.txt")),
  ];
}
