"""Random streams from seeds. They are hashed: NumPy's own seeding costs as much as a small fit."""

import hashlib
from functools import cache, cached_property
from typing import Any

import numpy as np

from sco import _checks
from sco._checks import Array


def derive_seed(seed: int, *path: int) -> int:
    """A seed for the stream at `path`, independent of `seed`'s own and of every other path's."""
    key = b"%x," * (1 + len(path)) % (_checks.integer("seed", seed, 0), *path)
    return int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) >> 1


def generator(seed: int) -> "np.random.Generator":
    return np.random.Generator(np.random.PCG64(_registered()(_checks.integer("seed", seed, 0))))


class _HashedSequence:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        word = np.dtype(dtype)
        state = hashlib.shake_128(b"%x" % self.seed).digest(n_words * word.itemsize)
        return np.frombuffer(state, word.newbyteorder("<")).astype(word)

    def spawn(self, n_children: int) -> Any:
        return self._parent.spawn(n_children)

    @cached_property
    def _parent(self) -> "np.random.SeedSequence":
        return np.random.SeedSequence(self.seed)


@cache
def _registered() -> Any:
    """Declared to NumPy on first use, as importing `numpy.random` is slow."""
    return np.random.bit_generator.ISpawnableSeedSequence.register(_HashedSequence)
