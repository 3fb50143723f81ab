"""Searching rows of bits, some of them blank, for those that nearly agree."""

import numpy as np

from fewmark.arrays import Array, Floats, Indices
from fewmark.kernels.jit import bare_part, kernel


def packed(bits: Array) -> Array:
    """Pack bits into machine words.

    Parameters
    ----------
    bits : ndarray of shape (n_rows, n_bits)
        Each is 1, -1, or 0 for blank.

    Returns
    -------
    ndarray of uint64, of shape (n_rows, n_words, 2)
        For each run of 64 bits, those that are 1 and those that are not blank.
    """
    padded = np.ascontiguousarray(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64))))
    return np.stack([np.packbits(part, axis=1).view(np.uint64) for part in (padded > 0, padded != 0)], axis=2)


@bare_part
def _ones(word: np.uint64) -> int:
    """The number of bits set. The compiler knows this idiom, and makes one instruction of it."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def rows_within(rows: Array, stored: Array, radii: Floats) -> tuple[Indices, Indices]:
    """Find the stored rows near each row.

    The distance is (bits that differ + 1) / (bits that both have + 2), so a nearly blank row is close to nothing.

    Parameters
    ----------
    rows, stored : ndarray
        From `packed`.
    radii : ndarray of shape (n_rows,)
        A stored row is near if its distance is below this.

    Returns
    -------
    counts : ndarray of int
        The number of stored rows near each row.
    closest : ndarray of int
        The closest of them, or -1.
    """
    counts, closest = np.zeros(len(rows), np.intp), np.full(len(rows), -1, np.intp)
    n_words = rows.shape[1]
    for row in range(len(rows)):
        own = 0
        for word in range(n_words):
            own += _ones(rows[row, word, 1])
        least = radii[row]
        too_many = int(radii[row] * (own + 2))
        for other in range(len(stored)):
            differing = shared = 0
            for word in range(n_words):
                both = rows[row, word, 1] & stored[other, word, 1]
                differing += _ones((rows[row, word, 0] ^ stored[other, word, 0]) & both)
                shared += _ones(both)
                if differing > too_many:  # strangers are left after a word or two
                    break
            else:
                distance = (differing + 1) / (shared + 2)
                counts[row] += distance < radii[row]
                if distance < least:
                    least, closest[row] = distance, other
    return counts, closest
