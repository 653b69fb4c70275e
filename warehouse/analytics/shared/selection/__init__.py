"""The selection index, culling levels and cautions, which `advance` and `select` share."""
