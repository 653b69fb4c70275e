"""Declares `warehouse run select`."""

from warehouse.schema.declaration import Declaration, Guide, Order

DECLARATION = Declaration(
    summary="Rank parents by an index over traits, and plan crosses that limit inbreeding.",
    examples=(
        "--weight dm=2 --weight hcn=-1",
        "--trait dm --crosses 50 --max-inbreeding-rate 0.01 --males flowering.txt",
    ),
    needs=("numbers",),
    guide=Guide(
        heading="Parents and crosses",
        reading="Merit adds up the traits by the weights that were chosen, so higher is better. A cross's "
        "usefulness is the merit expected of its best progeny. The plan has the most gain that the limit on "
        "the rate of inbreeding allows, and the curve shows what another limit would gain or cost.",
        comes_first=True,
        open_tables=("parents", "crosses"),
        hidden_tables=("alternative_plans",),
        titles={"crossing_plans": "The plan as a whole"},
        orders={"parents": Order("rank", descending=False, kept="the best")},
        sheets=("parents", "crosses"),
    ),
)
