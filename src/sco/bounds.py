"""The theorems, as functions with explicit constants.

Each bounds the excess risk F(w) − F(w*) for n i.i.d. examples: in expectation if `delta` is None,
and otherwise with probability 1 − delta.
"""
