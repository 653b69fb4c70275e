// Starts the page, and handles printing, enlarging plots and copying methods.

import { startFinder } from "./finder.js";
import { loadResults } from "./results.js";
import { navigate, startRouter } from "./router.js";
import { fillOpen } from "./sections.js";

let openedForPrint = [];

async function copyMethods(button) {
  const paragraphs = [...button.closest(".methods").querySelectorAll(".copied")].map((element) => element.textContent);
  try {
    await navigator.clipboard.writeText(paragraphs.join("\n\n"));
    button.textContent = "Copied";
  } catch {
    button.textContent = "The browser refused: select the text to copy it";
  }
}

async function start() {
  document.documentElement.classList.add("js");
  startFinder();
  await loadResults();
  startRouter();
  document.addEventListener("toggle", (event) => event.target.open && fillOpen(event.target.parentElement), true);
  await navigate();
  // Printing cannot wait for tables to unpack, so the open ones of every section are made ready beforehand.
  for (const section of document.querySelectorAll("main > section")) await fillOpen(section);
  document.documentElement.dataset.state = "ready";
}

addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details.more:not([open]), .result[open] > .methods:not([open])")];
  for (const element of openedForPrint) element.open = true;
});
addEventListener("afterprint", () => {
  for (const element of openedForPrint) element.open = false;
});
document.addEventListener("click", (event) => {
  event.target.closest("figure:not(.scan, .chart)")?.classList.toggle("enlarged");
  if (event.target.matches("button.copy")) copyMethods(event.target);
});
start();
