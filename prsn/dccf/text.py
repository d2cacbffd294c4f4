"""Item text to feature vectors, embedded once and kept in the user's cache."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prsn.arrays import Floats
from prsn.errors import InputError
from prsn.io.downloads import cache_folder
from prsn.io.saving import load_arrays, save_arrays

TEXT_MODEL = "sentence-transformers/paraphrase-distilroberta-base-v1"  # the paper's


def embed(
    texts: Sequence[str], model: str = TEXT_MODEL, *, device: str = "cpu", progress: bool = False
) -> Floats:
    """One vector for each text, from a sentence-transformers model's name or folder."""
    unique = sorted(set(texts))
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    edits = [each.stat().st_mtime_ns for each in files]  # a model in a folder can be trained on
    key = hashlib.sha256(json.dumps([model, unique, *edits]).encode()).hexdigest()[:32]
    path = cache_folder() / "text" / f"{key}.safetensors"
    if not path.exists():
        try:
            from sentence_transformers import SentenceTransformer

            encoder = SentenceTransformer(model, device=device)
        except ImportError as error:
            raise InputError("Item text needs sentence-transformers: pip install it.") from error
        except (OSError, ValueError) as error:
            raise InputError(f"The text model {model!r} cannot be loaded: {error}") from error
        vectors = np.asarray(encoder.encode(unique, show_progress_bar=progress))
        save_arrays(path, "text vectors", {"vectors": vectors}, {"model": model})
    rows = {text: row for row, text in enumerate(unique)}
    return load_arrays(path, "text vectors")[0]["vectors"][[rows[text] for text in texts]]
