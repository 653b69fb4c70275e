// Builds elements. Users' names only ever enter the page as text nodes.

const isContent = (child) => child || child === 0;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(isContent));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...children.filter(isContent));
export const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);
export const badge = (text, kind = "", title = "") => make("span", { className: `badge ${kind}`, title }, text);
export const quiet = (...content) => make("p", { className: "quiet" }, ...content);
export const none = (...content) => make("p", { className: "none" }, ...content);
export const code = (text) => make("code", {}, text);
export const card = (title, ...content) => make("div", { className: "card" }, make("h4", {}, title), ...content);
export const chips = (links) => make("p", { className: "chips" }, ...links);

// The address of the page of an accession, trait, trial or locus. `of` names a trait or a result on that page.
export function addressOf(page, name, of) {
  return `#${page}=${encodeURIComponent(name)}${of ? `&of=${encodeURIComponent(of)}` : ""}`;
}

export const pageLink = (page, name, of) => make("a", { href: addressOf(page, name, of) }, name);

export function facts(pairs) {
  const known = pairs.filter(([, value]) => isContent(value));
  const items = known.map(([label, value]) => make("div", {}, make("dt", {}, label), make("dd", {}, value)));
  return make("dl", { className: "facts" }, ...items);
}

// `options` are pairs of a value and its text.
export function chooser(label, options, chosen, onchange) {
  const select = make("select", { ariaLabel: label, onchange: () => onchange(select.value) });
  select.append(...options.map(([value, text]) => new Option(text, value, false, String(value) === String(chosen))));
  return make("label", { className: "choice" }, `${label} `, select);
}
