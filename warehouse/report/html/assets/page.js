// Shows one section at a time, as the address's fragment says, and unpacks only what is open.

const isInOpen = (element) => !element.closest("details:not([open])");

function fillOpen(within) {
  const open = (selector) => [...within.querySelectorAll(selector)].filter(isInOpen);
  return Promise.all([...open("details.table").map(fillTable), ...open("figure.scan").map(watchScan)]);
}

async function navigate() {
  const [, id, name] = location.hash.match(/^#?([^=]*)(?:=(.*))?$/);
  const target = document.getElementById(id)?.closest("main section") ? document.getElementById(id) : null;
  const section = target?.closest("section") ?? document.getElementById("summary");
  if (name !== undefined) await showAccession(decodeURIComponent(name));
  dialog.close();
  for (const element of document.querySelectorAll("main > section")) element.classList.toggle("shown", element === section);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${section.id}` ? "page" : null;
  if (target?.matches("details")) target.open = true;
  await fillOpen(section);
  requestAnimationFrame(() => (target && target !== section ? target.scrollIntoView() : scrollTo(0, 0)));
}

// Printing cannot wait for tables to unpack, so the open ones of every section are made ready beforehand.
async function prepareForPrint() {
  for (const section of document.querySelectorAll("main > section")) await fillOpen(section);
  document.documentElement.dataset.state = "ready";
}

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details.more:not([open]), .result[open] > .methods:not([open])")];
  for (const element of openedForPrint) element.open = true;
});
addEventListener("afterprint", () => openedForPrint.forEach((element) => (element.open = false)));
addEventListener("hashchange", navigate);
document.addEventListener("toggle", (event) => event.target.open && fillOpen(event.target.parentElement), true);
document.addEventListener("click", (event) => {
  const figure = event.target.closest("figure:not(.scan)");
  figure?.classList.toggle("enlarged");
});
document.documentElement.classList.add("js");
navigate().then(prepareForPrint);
