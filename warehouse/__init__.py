"""A genomic data warehouse for plant breeders. The public names are those in `__all__`."""

__version__ = "0.1.0"
