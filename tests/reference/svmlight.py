"""svmlight, read a token at a time with regular expressions."""

import math
import re

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"


def parse(text):
    """A list of (label, [(index, value), ...]), or the number of the first faulty line."""
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        tokens = re.findall(r"[^ \t]+", line.partition("#")[0])
        if not tokens:
            continue
        label, *pairs = tokens
        if pairs and re.fullmatch(r"qid:[0-9]+", pairs[0]):
            del pairs[0]
        if not re.fullmatch(NUMBER, label):
            return number
        if not all(re.fullmatch(f"[0-9]{{1,18}}:{NUMBER}", pair) for pair in pairs):
            return number
        entries = [(int(pair.split(":")[0]), float(pair.split(":")[1])) for pair in pairs]
        if not all(map(math.isfinite, [float(label), *(value for _, value in entries)])):
            return number
        rows.append((float(label), entries))
    return rows
