// The search box in the header, for pointer and keyboard.

import { fill, make, pageLink } from "./dom.js";
import { whole } from "./format.js";
import { lookUp } from "./names.js";

const MAX_MATCHES = 12;
const finder = document.getElementById("find");
const matches = document.getElementById("matches");
let [links, chosen, suggesting] = [[], -1, null];

function setOpen(isOpen) {
  matches.hidden = !isOpen;
  finder.ariaExpanded = String(isOpen);
}

function choose(index) {
  chosen = index;
  for (const link of links) link.ariaSelected = String(link === links[index]);
  finder.setAttribute("aria-activedescendant", links[index]?.id ?? "");
}

async function suggest() {
  const typed = finder.value.trim();
  const found = typed ? await lookUp(typed) : [];
  if (typed !== finder.value.trim()) return;
  links = found.slice(0, MAX_MATCHES).map(({ page, name, synonyms }, index) => {
    const link = Object.assign(pageLink(page, name), { id: `match-${index}`, role: "option", tabIndex: -1 });
    link.append(
      make("span", { className: "quiet" }, synonyms ? ` also ${synonyms}` : page === "accession" ? "" : ` ${page}`),
    );
    return link;
  });
  const rest = found.length ? `and ${whole(found.length - links.length)} more` : "Nothing has such a name.";
  fill(matches, ...links, (!found.length || found.length > links.length) && make("p", {}, rest));
  choose(-1);
  setOpen(Boolean(typed));
}

async function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step && !["Enter", "Escape", "Tab"].includes(event.key)) return;
  if (event.key !== "Tab") event.preventDefault();
  await suggesting;
  if (step && links.length) choose(step > 0 ? (chosen + 1) % links.length : (chosen > 0 ? chosen : links.length) - 1);
  if (event.key === "Enter") links[Math.max(chosen, 0)]?.click();
  setOpen(step ? Boolean(finder.value.trim()) : event.key === "Enter" && !links.length && !matches.hidden);
}

export function startFinder() {
  if (!finder) return;
  finder.oninput = finder.onclick = () => {
    suggesting = suggest();
  };
  finder.onkeydown = onKey;
  document.addEventListener("click", (event) => event.target !== finder && setOpen(false));
}
