// The filters and weights of the table of accessions by traits.

import { button, fill, make, pageLink, quiet } from "./dom.js";
import { collator, real } from "./format.js";
import { marksOf } from "./results.js";

const [MAX_WEIGHT, MAX_SUGGESTIONS] = [3, 200];

export const weightOf = (view, trait) => view.weights.get(trait.label) ?? trait.weight;

function textBox(label, value, placeholder, oninput) {
  const box = make("input", { type: "text", ariaLabel: label, value: value ?? "", placeholder, autocomplete: "off" });
  box.oninput = () => oninput(box.value);
  return box;
}

function weightControls(trait, view, update) {
  const value = weightOf(view, trait);
  const reach = Math.max(MAX_WEIGHT, Math.ceil(Math.abs(value)));
  const slider = make("input", {
    type: "range",
    min: -reach,
    max: reach,
    step: 0.1,
    value,
    ariaLabel: `Slider of ${trait.label}`,
  });
  const number = make("input", {
    type: "number",
    step: "any",
    value: Number(value.toPrecision(3)),
    ariaLabel: `Weight of ${trait.label}`,
  });
  for (const [input, other] of [
    [slider, number],
    [number, slider],
  ]) {
    input.disabled = !trait.sd;
    input.title = trait.sd ? "" : "This trait has no genetic variance.";
    input.oninput = () => {
      other.value = input.value;
      view.weights.set(trait.label, Number(input.value));
      update({ isSliding: input === slider });
    };
  }
  slider.onchange = () => update();
  return [slider, number];
}

function attributeFilters(data, view, update) {
  const holder = make("div", { className: "attributes" });
  const adder = make("select", { ariaLabel: "Add a filter" }, new Option("Filter by passport, decision or locus…", ""));
  adder.append(...data.attributes.map(({ key, label }) => new Option(label, key)));

  function add({ key, label, read }) {
    const box = textBox(`Filter ${label}`, view.attributes.get(key), "a | b, or >1", (text) => {
      view.attributes.set(key, text);
      update();
    });
    const levels = [...new Set(read())].filter(Boolean).slice(0, MAX_SUGGESTIONS).sort(collator.compare);
    const list = make(
      "datalist",
      { id: `levels-${crypto.getRandomValues(new Uint32Array(1))}` },
      ...levels.map((level) => new Option(level)),
    );
    box.setAttribute("list", list.id);
    const filter = make("span", { className: "choice" }, `${label} `, box, list);
    const remove = () => {
      view.attributes.delete(key);
      filter.remove();
      update();
    };
    filter.append(button("×", remove, { ariaLabel: `Remove the filter of ${label}` }));
    adder.before(filter);
    return box;
  }

  adder.onchange = () => {
    const attribute = data.attributes.find(({ key }) => key === adder.value);
    adder.value = "";
    if (!attribute || view.attributes.has(attribute.key)) return;
    view.attributes.set(attribute.key, "");
    add(attribute).focus();
    update();
  };
  holder.append(adder);
  for (const attribute of data.attributes) if (view.attributes.has(attribute.key)) add(attribute);
  return data.attributes.length > 0 && holder;
}

// Returns the element, and a function that shows which conditions could not be read.
export function controls(data, view, update) {
  const notes = new Map();

  function control(key, title, box, ...rest) {
    notes.set(key, { box, note: make("span", { className: "problem", role: "status" }) });
    return make(
      "div",
      { className: "control" },
      make("span", { className: "name" }, ...title),
      box,
      ...rest,
      notes.get(key).note,
    );
  }

  const ofTraits = data.traits.map((trait) => {
    const box = textBox(`Filter ${trait.label}`, view.limits.get(trait.label), "Filter", (text) => {
      view.limits.set(trait.label, text);
      update();
    });
    const about = [
      trait.better && `${trait.better} is better`,
      Number.isFinite(trait.checkMean) && `checks ${real(trait.checkMean)}`,
    ];
    const title = [
      pageLink("trait", trait.trait),
      ...marksOf(trait.run_id),
      make("span", { className: "quiet" }, ` ${about.filter(Boolean).join(", ")}`),
    ];
    return control(trait.label, title, box, ...weightControls(trait, view, update));
  });
  const indexBox = textBox("Filter the index", view.indexLimit, "best 20", (text) => {
    view.indexLimit = text;
    update();
  });
  const element = make(
    "details",
    { className: "card", open: true },
    make("summary", {}, "Filters and weights"),
    quiet(
      "A filter can be >8.5, 5..9, >105% (of the checks), best 10% or lowest 20. A slider sets the trait's weight in the index, per genetic standard deviation: negative favours low values.",
    ),
    make("div", { className: "controls" }, ...ofTraits, control(null, ["Index, after the other filters"], indexBox)),
    attributeFilters(data, view, update),
  );

  function showProblems(problems) {
    for (const [key, { box, note }] of notes) {
      box.ariaInvalid = String(problems.has(key));
      fill(note, problems.has(key) && `Not applied. ${problems.get(key)}`);
    }
  }

  return { element, showProblems };
}
