"""Content keys, checksums and seeds."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any


def content_key(*parts: Any) -> str:
    """Return a digest of the whole content of any values that can be pickled. Different values get different keys."""
    from joblib import hash as content_hash  # slow to import, and a prediction needs no key

    return str(content_hash(parts, hash_name="sha1"))


def text_checksum(text: str) -> str:
    """Return the SHA-256 of a text, for the record of a run."""
    return sha256(text.encode()).hexdigest()


def derived_seed(*parts: str | int) -> int:
    """Return a seed that depends on these texts and numbers alone, on any machine and with any library versions."""
    listed = "".join(f"{(str(part) if isinstance(part, str) else int(part))!r}," for part in parts)
    return int(text_checksum(f"[{len(parts)}{listed}")[:8], 16) >> 1


@cache
def product_key() -> str:
    """Return a digest of the installed source, since installs from two commits can share a version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:32]
