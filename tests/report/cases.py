"""The result sets that the report's tests draw, the awkward names in them, and a check of labels."""

import numpy as np

CASES = ["everything", "many_classes", "no_marker", "one_marker", "validation", "enrichment", "network"]
CLASSES = ["<script>alert(1)</script>", "$x^2$ and $\\oops$", "=SUM(A1)", "_hidden & <b>bold</b>"]
FEATURES = ["<img src=x onerror=alert(1)>", "$f$", "</svg>"]
BATCHES = ["<i>A</i>", "肉腫 सार्कोमा"]
SAMPLE = "<u>sample</u>"
_SLACK = 1  # a label's box is a little larger than its ink


def label_faults(boxes, frame):
    """Which labels, each (text, left, low, right, high) in pixels, leave the frame or run into one another."""
    names, corners = [box[0] for box in boxes], np.array([box[1:] for box in boxes])
    low, high = corners[:, :2] + _SLACK, corners[:, 2:] - _SLACK
    clipped = np.flatnonzero((low < frame[:2]).any(axis=1) | (high > frame[2:]).any(axis=1))
    meeting = np.argwhere(np.triu(((low[:, None] < high) & (high[:, None] > low)).all(axis=2), 1))
    return [f"{names[i]} is clipped" for i in clipped] + [f"{names[i]} overlaps {names[j]}" for i, j in meeting]
