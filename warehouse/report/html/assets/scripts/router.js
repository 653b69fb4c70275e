// Shows the section or page that the address names. Back and Forward return to the same place and focus.

import { fill } from "./dom.js";
import { pageNamed } from "./names.js";
import { accessionPage } from "./page-accession.js";
import { comparePage } from "./page-compare.js";
import { contentsPage } from "./page-contents.js";
import { locusPage } from "./page-locus.js";
import { traitPage } from "./page-trait.js";
import { trialPage } from "./page-trial.js";
import { fillOpen } from "./sections.js";

const MAX_VISITS = 50;
const NAMED_PAGES = { accession: accessionPage, trait: traitPage, trial: trialPage, locus: locusPage };
const OTHER_PAGES = { compare: comparePage, contents: contentsPage };
const visits = new Map(); // by the key in history.state: the content of a page, the scroll position and the focus
let [current, latest] = [null, null];

// URLSearchParams accepts a stray %, but would read + as a space.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const [[id, name] = ["summary", ""]] = fields;
  return { id, name, of: fields.get("of") };
}

function contentOf({ id, name, of }) {
  if (Object.hasOwn(NAMED_PAGES, id)) return pageNamed(id, name, (found) => NAMED_PAGES[id](found, of));
  return Object.hasOwn(OTHER_PAGES, id) ? OTHER_PAGES[id](name) : null;
}

function remember() {
  if (current && history.state === current.key) Object.assign(current, { top: scrollY, focus: document.activeElement });
}

function show(section) {
  for (const element of document.querySelectorAll("main > section"))
    element.classList.toggle("shown", element === section);
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash.split("=")[0] === `#${section.id}` ? "page" : null;
  const marked = document.querySelector("nav [aria-current]");
  marked?.parentElement.scrollTo(marked.offsetLeft - innerWidth / 3, 0); // on a phone, the bar scrolls
}

function arriveAt(target, section) {
  const start = target === section ? section : (target.querySelector("summary") ?? target);
  if (!start.matches("summary")) start.tabIndex = -1;
  if (visits.size > 1 || target !== section) start.focus({ preventScroll: true });
  if (target === section) scrollTo(0, 0);
  else target.scrollIntoView();
}

export async function navigate() {
  const address = readAddress();
  const named = document.getElementById(address.id);
  const target = named?.closest("main > section") ? named : document.getElementById("summary");
  const section = target.closest("section");
  const visit = visits.get(history.state) ?? { key: String(Math.random()) };
  [current, latest] = [null, visit];
  history.replaceState(visit.key, "");
  visits.set(visit.key, visit);
  if (visits.size > MAX_VISITS) visits.delete(visits.keys().next().value);
  visit.content ??= await contentOf(address);
  if (target.matches("details") && visit.top === undefined) target.open = true;
  await fillOpen(section);
  if (latest !== visit) return;
  if (visit.content) fill(section, ...visit.content);
  show(section);
  if (visit.top === undefined) arriveAt(target, section);
  else {
    visit.focus.focus({ preventScroll: true });
    scrollTo(0, visit.top);
  }
  current = visit;
  remember();
  document.documentElement.dataset.shown = visit.key;
}

export function startRouter() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", navigate);
  for (const type of ["scroll", "focusin", "click"]) addEventListener(type, remember, { passive: true, capture: true });
  document.addEventListener("click", (event) => {
    const opened = event.target.closest("details[id]:not([open]) > summary")?.parentElement;
    if (opened) history.replaceState(history.state, "", `#${opened.id}`);
    // For a link to the present address, Firefox clears history.state but fires no event.
    if (event.target.closest("a")?.href === location.href) {
      event.preventDefault();
      history.replaceState(null, "");
      navigate();
    }
  });
}
