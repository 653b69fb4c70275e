// Shows a long list of rows a page at a time.

import { button, make } from "./dom.js";
import { whole } from "./format.js";

const PAGE_SIZES = [10, 50, 500];
const MAX_UNPAGED = 15;

// `draw` gets the rows of a page. Call `show` with all rows, and with a remark on them if there is one.
export function pager(draw) {
  let [rows, start, size, remark] = [[], 0, PAGE_SIZES[0], ""];
  const place = make("span", { className: "place", role: "status" });
  const previous = button("‹", () => turnTo(start - size), { ariaLabel: "Previous" });
  const next = button("›", () => turnTo(start + size), { ariaLabel: "Next" });
  const sizes = make("select", { ariaLabel: "Rows on a page" }, ...PAGE_SIZES.map((n) => new Option(`${n} rows`, n)));
  const element = make("div", { className: "pager" }, place, sizes, previous, next);
  sizes.onchange = () => {
    size = Number(sizes.value);
    turnTo(0);
  };

  function turnTo(first) {
    start = first;
    const isWhole = rows.length <= Math.max(MAX_UNPAGED, size);
    const shown = isWhole ? rows : rows.slice(start, start + size);
    const range = `Rows ${whole(start + 1)}–${whole(start + shown.length)} of ${whole(rows.length)}`;
    place.textContent = `${shown.length ? range : "No row matches"}${remark}`;
    previous.disabled = start === 0;
    next.disabled = isWhole || start + size >= rows.length;
    element.hidden = shown.length > 0 && rows.length <= MAX_UNPAGED && !remark;
    draw(shown);
  }

  function show(all, about = "") {
    [rows, remark] = [all, about];
    turnTo(0);
  }

  return { element, show };
}
