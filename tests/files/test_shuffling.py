import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from sco.files import shuffling
from sco.files.blocks import join, recut
from sco.files.source import Block

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("labels", "is_sorted"),
    [
        (RNG.integers(2, size=1000), False),
        (RNG.random(1000) < 0.01, False),
        (1e12 + RNG.normal(size=1000), False),
        (np.ones(1000), False),
        (np.repeat([1, 0, 1, 0], 250), True),
        (1e12 + np.sort(RNG.normal(size=1000)), True),
    ],
)
@pytest.mark.parametrize("blocks", [1, 7, 1000])
def test_sorted_labels_are_noticed(labels, is_sorted, blocks):
    order = shuffling.LabelOrder()
    for part in np.array_split(labels.astype(float), blocks):
        order.add(part)
    assert order.is_sorted() == is_sorted


@pytest.mark.parametrize("storage", [np.asarray, csr_array])
def test_shuffling_keeps_every_row_with_its_label(monkeypatch, storage):
    monkeypatch.setattr(shuffling, "PIECE_ENTRIES", 20)
    y = np.arange(1000.0)
    blocks = recut([Block(storage(np.outer(y, [1, 0, 2])), y)], 93)
    X, labels = join(shuffling.shuffled(blocks, seed=0))
    assert_array_equal(np.sort(labels), y)
    assert_array_equal(X @ np.ones(3), 3 * labels)
    assert abs(np.corrcoef(labels, y)[0, 1]) < 0.25
