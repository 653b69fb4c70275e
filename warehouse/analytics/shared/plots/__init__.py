"""The plot style, and the charts that several analyses draw."""
