"""Text about windows along the genome."""

import polars as pl


def window_size(windows: pl.DataFrame) -> str:
    size = windows["end_pos"][0] - windows["start_pos"][0] + 1
    return f"{size / 1e6:g} Mb" if size >= 1e6 else f"{size / 1e3:g} kb"
