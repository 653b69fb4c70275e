"""Finds, downloads and runs the protein language model ESM-2, which needs the extra `proteins`.

Only `download` uses the network, and it sends no sequence and no telemetry. Weights are read from
safetensors into a class of transformers itself, so no code of a model's folder is ever run.
"""

import hashlib
import importlib.metadata
import importlib.util
from pathlib import Path

import numpy as np

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats
from warehouse.stats.genes.alignments import AMINO_ACIDS
from warehouse.stats.genes.stability import Embedding, Indices, windows

PACKAGES = ("torch", "transformers")
WEIGHTS = "model.safetensors"
FILES = ("config.json", "vocab.txt", WEIGHTS)
WINDOW = 1022  # the most residues that ESM-2 saw at once in training
CONNECT_SECONDS = 5
PROBE = f"M{AMINO_ACIDS}{AMINO_ACIDS[::-1]}"


def is_installed() -> bool:
    """Say whether the extra is installed, without importing it."""
    return all(map(importlib.util.find_spec, PACKAGES))


def library_versions() -> str:
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)


def cached_folder(name: str) -> Path | None:
    """Return the folder of a model that has been downloaded before."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def download(name: str) -> Path:
    """Download a model from Hugging Face into its usual cache, and return its folder."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    # The variable of this name is read only once, and the hub's client may have been imported already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        # A download retries for a long time if there is no network. This one request fails promptly.
        get_hf_file_metadata(hf_hub_url(name, FILES[0]), timeout=CONNECT_SECONDS)
        paths = [hf_hub_download(name, file) for file in FILES]
    except Exception as error:  # the hub's errors and those of its HTTP client have no common base
        raise DataError(f"{name} could not be downloaded ({_first_line(error)}).") from error
    return Path(paths[0]).parent


class LanguageModel:
    def __init__(self, folder: Path) -> None:
        fix = f"The folder must hold {', '.join(FILES)} of an ESM-2 model. `--esm-model none` needs none."
        try:
            from transformers import EsmForMaskedLM, EsmTokenizer
            from transformers.utils import logging

            logging.set_verbosity_error()
            logging.disable_progress_bar()
            tokenizer = EsmTokenizer(str(folder / "vocab.txt"))
            self._network, loading = EsmForMaskedLM.from_pretrained(
                folder, use_safetensors=True, local_files_only=True, dtype="float32", output_loading_info=True
            )
        except Exception as error:  # each of the libraries has its own errors for a damaged file
            raise DataError(f"{folder}: the model cannot be read ({_first_line(error)}).", fix=fix) from error
        if any("contact_head" not in key for key in loading["missing_keys"]):  # they would be left random
            raise DataError(f"{folder / WEIGHTS} lacks some of the model's weights.", fix=fix)
        self._tokens: dict[str, int] = tokenizer.get_vocab()
        if len(self._tokens) != self._network.config.vocab_size or not self._tokens.keys() >= {*PROBE, "X"}:
            raise DataError(f"{folder / 'vocab.txt'} is not the vocabulary of this model.", fix=fix)
        with (folder / WEIGHTS).open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def embed(self, protein: str, places: Indices) -> Embedding:
        """Return the model's output at these 0-based places. Only the windows that they need are run."""
        import torch

        tokens, starts = self._tokens, windows(len(protein), WINDOW)[places]
        logs = np.empty((len(places), len(AMINO_ACIDS)))
        states = np.empty((len(places), self._network.config.hidden_size))
        for start in np.unique(starts):
            letters = ["<cls>", *protein[start : start + WINDOW], "<eos>"]
            numbers = torch.tensor([[tokens.get(letter, tokens["X"]) for letter in letters]])
            is_inside = starts == start
            with torch.inference_mode():
                last = self._network.esm(numbers).last_hidden_state[0, places[is_inside] - start + 1]
                logits = self._network.lm_head(last)[:, [tokens[letter] for letter in AMINO_ACIDS]]
            logs[is_inside], states[is_inside] = logits.log_softmax(dim=1).numpy(), last.numpy()
        return Embedding(logs, states)

    def signature(self) -> Floats:
        """Return numbers that tell this model from others, however its files were saved."""
        logs, states = self.embed(PROBE, np.arange(len(PROBE)))
        return np.concatenate([logs.mean(axis=0), states.mean(axis=0)[:20]])


def _first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
