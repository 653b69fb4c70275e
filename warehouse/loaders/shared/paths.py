"""Derives a file's compression, dataset and companion files from its name."""

from pathlib import Path

COMPANIONS = {".bed": (".bim", ".fam"), ".ped": (".map",)}
COMPRESSED = (".gz", ".bgz")


def plain_name(path: Path) -> Path:
    """Return the path without its .gz or .bgz suffix."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def dataset_name(path: Path) -> str:
    return plain_name(path).stem.removesuffix(".hmp")


def companions(path: Path) -> list[Path]:
    """Return the other files of a PLINK .bed or .ped, or their gzipped forms if only those exist."""
    if not (endings := COMPANIONS.get(plain_name(path).suffix.lower())):
        return []
    case = str.upper if plain_name(path).suffix.isupper() else str.lower
    plain = [plain_name(path).with_suffix(case(ending)) for ending in endings]
    packed = [file.with_name(f"{file.name}.gz") for file in plain]
    return [b if b.exists() and not a.exists() else a for a, b in zip(plain, packed, strict=True)]
