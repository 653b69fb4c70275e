"""Takes files into the store: what is new, how a loader's rows are stored, and what the load reports."""
