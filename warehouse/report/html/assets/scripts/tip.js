// The label that follows the pointer over a plot.

import { fill, make } from "./dom.js";

const REACH = 14; // pixels from the pointer to a dot
const tip = document.getElementById("tip");

export function showTip(event, title, ...lines) {
  fill(tip, make("strong", {}, title), ...lines.filter(Boolean).map((line) => make("div", {}, line)));
  tip.hidden = false;
  const left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20));
  Object.assign(tip.style, { left: `${left}px`, top: `${Math.max(4, event.clientY - tip.offsetHeight - 14)}px` });
}

export function hideTip() {
  tip.hidden = true;
}

// Returns the index of the dot nearest to the pointer, or -1. `placeAt` gives a dot's place as shares of the element's size.
export function nearestDot(event, element, count, placeAt) {
  const box = element.getBoundingClientRect();
  let [best, minDistance] = [-1, REACH * (event.pointerType === "touch" ? 2 : 1)];
  for (let i = 0; i < count; i++) {
    const [x, y] = placeAt(i);
    const distance = Math.hypot(box.left + x * box.width - event.clientX, box.top + y * box.height - event.clientY);
    if (distance < minDistance) [best, minDistance] = [i, distance];
  }
  return best;
}

addEventListener("scroll", hideTip, { passive: true });
addEventListener("hashchange", hideTip);
