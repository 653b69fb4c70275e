"""Declares `warehouse run advance`."""

from warehouse.schema.declaration import Declaration, Guide, ResultList

DECLARATION = Declaration(
    summary="Decide which entries to advance, retest or drop.",
    examples=(
        "",
        '--trial "*PYT*" --check TMEB419 --require "yield>=105%" --require "cmd<=2" --keep 30',
    ),
    needs=("plots",),
    default_study_needs=("plots",),
    chosen_plots_note="The candidates are the entries of the plots that match {flags}.",
    makes_list=ResultList(stem="advanced", view="advancement", is_member="is_advanced"),
    guide=Guide(
        heading="Entries to advance",
        reading="The entries are ranked by an index over traits, from all their data. Those to retest missed "
        "a level or the cut, but may well deserve a place. Read each caution before you act on a decision.",
        comes_first=True,
        open_tables=("advancement", "advancement_traits"),
        hidden_tables=("index_values",),
        titles={
            "advancement": "Decisions",
            "advancement_traits": "Product profile",
            "advancement_checks": "Checks",
            "check_comparisons": "Comparisons with the checks",
        },
        sheets=("advancement_traits", "check_comparisons"),
    ),
)
