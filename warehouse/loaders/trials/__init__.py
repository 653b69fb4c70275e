"""Tables with a row per trial."""
