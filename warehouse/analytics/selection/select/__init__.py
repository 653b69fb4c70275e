"""Declares `warehouse run select`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Rank parents and crosses by an index over traits.",
    examples=("--weight dm=2 --weight hcn=-1",),
    needs=("numbers",),
    has_plots=False,
    guide=Guide(
        heading="Parents and crosses",
        reading="Merit adds up the traits by the weights that were chosen, so higher is better; a cross is "
        "expected to give the mean of its parents.",
        comes_first=True,
        open_tables=("parents", "crosses"),
        orders={"parents": Order("rank", descending=False, kept="the best")},
        sheets=("parents", "crosses"),
    ),
)
