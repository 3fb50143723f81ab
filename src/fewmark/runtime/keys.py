"""Content keys and seeds."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def content_key(*parts: Any) -> str:
    """A digest of text, numbers, arrays, and lists and dicts of these."""
    digest = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, dict):
            add(sorted(part.items()))
        elif isinstance(part, list | tuple | np.ndarray):
            digest.update(f"[{len(part)}".encode())
            for item in part:
                add(item)
        else:
            digest.update(f"{(part.item() if isinstance(part, np.generic) else part)!r},".encode())

    add(parts)
    return digest.hexdigest()[:32]


def derived_seed(*parts: Any) -> int:
    return int(content_key(*parts)[:8], 16) >> 1


@cache
def product_key() -> str:
    """A digest of the installed source, since installs from two commits can share a version number."""
    return content_key([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
