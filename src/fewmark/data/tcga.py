"""TCGA's barcodes, such as TCGA-A1-A0SD-01A-11R: a patient, then the kind of tissue, then the aliquot."""

import re

PATIENT_LENGTH, SAMPLE_LENGTH = 12, 15
_BARCODE = re.compile(r"TCGA[-._][A-Z0-9]{2}[-._][A-Z0-9]{4}(?![A-Z0-9])(?:[-._](\d\d))?", re.IGNORECASE)
_FIRST_NORMAL_TISSUE = 10  # 01 to 09 are tumours, 10 to 19 normal tissue, and later codes are controls


def is_barcode(name: str) -> bool:
    """Whether the id starts with a patient's barcode, in any letter case and also as R renames it."""
    return _BARCODE.match(name) is not None


def shortened(name: str, length: int) -> str:
    """The first characters of a barcode, as TCGA spells them. Any other id is returned as it is."""
    return re.sub("[._]", "-", name[:length]).upper() if is_barcode(name) else name


def patient_of(name: str) -> str | None:
    """The patient's barcode, or None for an id that is no barcode.

    Examples
    --------
    >>> patient_of("tcga.a1.a0sd.01A")
    'TCGA-A1-A0SD'
    """
    return shortened(name, PATIENT_LENGTH) if is_barcode(name) else None


def is_normal(name: str) -> bool:
    """Whether the barcode says that the sample is not a tumour."""
    found = _BARCODE.match(name)
    return bool(found and found[1] and int(found[1]) >= _FIRST_NORMAL_TISSUE)
