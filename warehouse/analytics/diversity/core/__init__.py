"""Declares `warehouse run core`."""

from warehouse.schema.declaration import Declaration, Guide, Order, ResultList

DECLARATION = Declaration(
    summary="Pick a core collection of a given size.",
    examples=("--size 50",),
    needs=("genotypes",),
    makes_list=ResultList(stem="core", view="core_accessions", is_member="is_entry"),
    guide=Guide(
        heading="Core collection",
        reading="The entries are chosen to stand for the whole collection; a good core beats most random "
        "sets of its size on the measure that it was chosen for.",
        orders={"core_accessions": Order("is_entry", descending=True, kept="the entries first")},
    ),
)
