"""Reads a `rules` table as a user would, sharing no code with the product."""

import numpy as np


def apply_written_rules(table, X, names):
    """The class of the first written rule that each row of X meets."""

    def meets(row, text):
        for condition in [] if text == "OTHERWISE" else text.split(" AND "):
            name, operator, number = condition.rsplit(" ", 2)
            value, threshold = np.float32(row[list(names).index(name)]), np.float32(number)
            if not {"<=": value <= threshold, ">": value > threshold}[operator]:
                return False
        return True

    rules = list(zip(table["rule"], table["class"], strict=True))
    return np.array([next(label for text, label in rules if meets(row, text)) for row in X], object)
