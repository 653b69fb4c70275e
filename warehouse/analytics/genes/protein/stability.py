"""Chooses the model of stability that can run here, and predicts ΔΔG. Negative values destabilise.

tools/fit_stability.py writes the coefficients. Those of an ESM-2 hold for its weights alone, so they are
found by what the model answers to a fixed peptide, and never by a name.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from warehouse.analytics.genes.protein import esm
from warehouse.analytics.genes.protein.options import NO_ESM, Options
from warehouse.errors import DataError, listing
from warehouse.genetics.arrays import Floats
from warehouse.notes import Note, info, warning
from warehouse.schema.analysis import Read, Reader
from warehouse.stats.genes import stability
from warehouse.stats.genes.stability import Substitutions

COEFFICIENTS = Path(__file__).with_name("coefficients.json")
BUILT_IN, WITH_PROFILE = "built-in", "built-in with profile"
NOT_INSTALLED, NOT_DOWNLOADED = "esm_not_installed", "esm_not_downloaded"
MAX_SIGNATURE_ERROR = 0.002  # processors differ by about a hundredth of this


class ChosenModel(NamedTuple):
    source: str  # its name or folder
    network: esm.LanguageModel


def read_folder(options: Options, read: Reader) -> Path | None:
    """Make the files of --esm-folder inputs of the result, and return the folder."""
    if options.esm_folder is None or options.esm_model == NO_ESM:
        return None
    paths: list[Path] = [read(Read("file", name=f"{options.esm_folder}/{file}")) for file in esm.FILES]
    return paths[0].parent


def language_model(options: Options, folder: Path | None, notes: list[Note]) -> ChosenModel | None:
    """Return the ESM-2 that the options name, or note why it cannot be used."""
    if options.esm_model == NO_ESM:
        return None
    if not esm.is_installed():
        text = "ΔΔG is from the built-in model, as the extra `proteins` is not installed. It adds ESM-2, "
        text += "which is more accurate and scores harm without homologues."
        notes.append((warning if folder else info)(NOT_INSTALLED, text))
        return None
    try:
        folder = folder or esm.cached_folder(options.esm_model) or esm.download(options.esm_model)
    except DataError as error:
        fix = "To try again, run with --force, or name a copy with --esm-folder."
        notes.append(warning(NOT_DOWNLOADED, f"ΔΔG is from the built-in model, as {error.message} {fix}"))
        return None
    return ChosenModel(options.esm_folder or options.esm_model, esm.LanguageModel(folder))


def _installed_since(_: Options) -> str | None:
    return "the extra `proteins` has been installed" if esm.is_installed() else None


def _downloaded_since(options: Options) -> str | None:
    return (
        "ESM-2 has been downloaded" if esm.is_installed() and esm.cached_folder(options.esm_model) else None
    )


# These tell that a result is stale, so they neither use the network nor import torch.
FALLBACKS = {NOT_INSTALLED: _installed_since, NOT_DOWNLOADED: _downloaded_since}


def predict(
    changes: Substitutions, protein: str, frequencies: Floats, model: ChosenModel | None, notes: list[Note]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the scores of each substitution, and the row of `protein_models`."""
    content = COEFFICIENTS.read_bytes()
    fits = json.loads(content)["models"]
    name, odds = BUILT_IN, np.full(len(changes.places), np.nan)
    if model:
        embedding = model.network.embed(protein, changes.places)
        name, odds = _fitted_name(model, fits, notes), stability.log2_odds(changes, embedding)
    fit = fits[name]
    if name == BUILT_IN:
        gains = stability.profile_feature(changes, protein, frequencies)
        ddg = stability.substitution_features(changes) @ fit["coefficients"]
        ddg += fit["profile_coefficient"] * np.nan_to_num(gains)
        names = [BUILT_IN if np.isnan(gain) else WITH_PROFILE for gain in gains]
    else:
        ddg, names = (
            stability.embedding_features(changes, embedding) @ fit["coefficients"],
            [name] * len(odds),
        )
    scores = {
        "predicted_ddg": ddg.round(2),
        "ddg_model": pl.Series(names, dtype=pl.String),
        "esm_score": pl.Series(odds.round(2), nan_to_null=True),
    }
    record = {
        "ddg_model": name,
        "r": fit["r"],
        "rmse": fit["rmse"],
        "coefficients_sha256": hashlib.sha256(content).hexdigest(),
        "esm_source": pl.Series([model and model.source], dtype=pl.String),
        "esm_sha256": pl.Series([model and model.network.sha256], dtype=pl.String),
        "esm_libraries": pl.Series([model and esm.library_versions()], dtype=pl.String),
    }
    return pl.DataFrame(scores), pl.DataFrame(record)


def _fitted_name(model: ChosenModel, fits: dict[str, Any], notes: list[Note]) -> str:
    signature, names = model.network.signature(), [name for name in fits if name != BUILT_IN]
    for name in names:
        if np.allclose(signature, fits[name]["signature"], rtol=0, atol=MAX_SIGNATURE_ERROR):
            return name
    text = (
        f"ΔΔG is from the built-in model, and {model.source} gives only esm_score, as no coefficients were "
    )
    notes.append(warning("esm_not_fitted", f"{text}fitted for its weights. They were for {listing(names)}."))
    return BUILT_IN
