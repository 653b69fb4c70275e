"""What the `text.py` of each analysis builds on. That module has these functions:

- `summary(tables)`: the headline figures and top rows that a run prints, for one or more traits.
- `methods(run, tables)`: a paragraph for a paper, and the references that it cites.
- `changes(before, after)`, if it has one: what differs between two runs, as a list of sentences.
"""
