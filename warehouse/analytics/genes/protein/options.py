"""The options of `protein`."""

import re
from dataclasses import dataclass
from typing import Annotated

from warehouse.analytics.shared.proteins.homologues import HomologueOptions
from warehouse.errors import UsageError
from warehouse.schema.file_options import InputFile
from warehouse.stats.genes.alignments import AMINO_ACIDS

DEFAULT_ESM, NO_ESM = "facebook/esm2_t12_35M_UR50D", "none"
TYPED_MUTATION = re.compile(r"(?:P\.)?\(?([A-Z]|[A-Z]{3})0*([1-9][0-9]{0,8})([A-Z]|[A-Z]{3})\)?")


@dataclass(frozen=True, kw_only=True)
class Options(HomologueOptions):
    mutation: Annotated[tuple[str, ...], "A substitution to score, such as F22Y; repeatable."] = ()
    esm_model: Annotated[
        str, "The ESM-2 to use with the extra `proteins`, by its name on Hugging Face, or none."
    ] = DEFAULT_ESM
    esm_folder: Annotated[str | None, "A folder that holds an ESM-2, to use instead.", InputFile] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        typed = (word for text in self.mutation for word in text.replace(",", " ").split())
        object.__setattr__(self, "mutation", tuple(dict.fromkeys(map(_substitution, typed))))
        if not re.fullmatch(rf"facebook/esm2_\w+|{NO_ESM}", self.esm_model):
            fix = f"Give a name such as {DEFAULT_ESM}, or {NO_ESM}. For a folder, use --esm-folder."
            raise UsageError(f"{self.esm_model!r} is not the name of an ESM-2 model.", fix=fix)


def _substitution(text: str) -> str:
    """Return F22Y for f22y or p.Phe22Tyr."""
    from Bio.Data.IUPACData import protein_letters_3to1

    if match := TYPED_MUTATION.fullmatch(text.upper()):
        old, new = (protein_letters_3to1.get(match[at].title(), match[at]) for at in (1, 3))
        if old != new and {old, new} <= set(AMINO_ACIDS):
            return f"{old}{match[2]}{new}"
    fix = "Write the old amino acid, its position and the new one, such as F22Y or Phe22Tyr."
    raise UsageError(f"--mutation {text} is not a substitution of one amino acid for another.", fix=fix)
