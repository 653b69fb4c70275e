"""Predicts breeding values from markers, a pedigree or both, and cross-validates the model."""

from collections.abc import Mapping

from warehouse.analytics.selection.predict.inputs import Inputs, Options, gather, with_places
from warehouse.analytics.selection.predict.markers import from_markers
from warehouse.analytics.selection.predict.one_stage import plot_model
from warehouse.analytics.selection.predict.relatives import Relatives
from warehouse.analytics.selection.predict.results import result_of
from warehouse.analytics.shared import common
from warehouse.analytics.shared.relationships import build_relationship
from warehouse.analytics.shared.trials.structured.data import traits_to_fit
from warehouse.notes import Note, info
from warehouse.schema.analysis import Analysis, Outcomes, Result


def compute(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    if options.is_one_stage:
        return common.each_trait(_from_plots)(options, inputs)
    if any(given.relationship == "markers" for given in inputs.values()):
        return from_markers(options, inputs)
    return _from_relatives(options, inputs)


def _from_relatives(options: Options, inputs: Mapping[str, Inputs]) -> Outcomes:
    """Successive traits with the same accessions share their relationships."""
    latest: dict[tuple[str, ...], tuple[Relatives, list[Note]]] = {}

    def result(options: Options, _: str, given: Inputs) -> Result:
        if (names := tuple(given.accessions)) not in latest:
            latest.clear()
            notes: list[Note] = []
            related = build_relationship(given.kind, given.sources, names, notes)
            latest[names] = Relatives(with_places(given.accessions), related), notes
        relatives, notes = latest[names]
        trained = relatives.train(given.phenotypes, [])
        return result_of(options, given, relatives, trained, relatives.related.panel, notes)

    return common.each_trait(result)(options, inputs)


def _from_plots(options: Options, trait: str, given: Inputs) -> Result:
    assert given.plots
    notes: list[Note] = []
    model = plot_model(trait, given.plots, given.kind, given.sources, with_places(given.accessions), notes)
    trained = model.train(given.phenotypes, notes)
    notes.append(info("model", "Model: {}; residual: {}".format(*trained.model)))
    return result_of(options, given, model, trained, model.related[given.kind].panel, notes)


ANALYSIS = Analysis(
    Options,
    gather,
    compute,
    writes=(
        "breeding_values",
        "marker_effects",
        "prediction_summary",
        "prediction_accuracy",
        "held_out_predictions",
    ),
    revision=3,
    revision_reason="values are weighted by their precision, and predictions are adjusted means",
    traits=lambda options, read: traits_to_fit(options.formula, options.trait, read),
)
