"""The variance within crosses, optimal contributions, and plans of crosses."""
