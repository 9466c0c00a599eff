"""svmlight files, in which index k is always column k."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import numpy as np

from sco._checks import Array
from sco._core import runtime
from sco._core.files.svmlight import Malformed, Parsed
from sco.files.opening import open_text, whole_lines
from sco.files.source import Block, Request, Source
from sco.problems.matrices import csr
from sco.problems.schema import Schema

# Text and parsed arrays of this size stay in the cache.
BLOCK_SIZE = 1 << 19


class Svmlight(Source):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        if request.target is not None or request.skip:
            raise ValueError("svmlight has no named columns: its label is first on each line")
        if self.like and self.like.header:
            raise ValueError("the training file has named columns, which svmlight cannot match")
        self.dim = self.like.dim if self.like else 1

    def blocks(self) -> Iterator[Block]:
        lines = 0
        try:
            for parsed in self._parse():
                lines += parsed.lines
                self.dim = max(self.dim, parsed.dim)
                if parsed.labels.size:
                    index_type = np.int32 if self.dim < 2**31 else np.int64
                    indices, starts = (
                        a.astype(index_type) for a in (parsed.indices, parsed.starts)
                    )
                    X = csr(parsed.values, indices, starts, self.dim)
                    X.sum_duplicates()
                    yield Block(X, self._labels(parsed))
        except Malformed as fault:
            raise ValueError(f"line {lines + fault.args[0] + 1}: {fault.args[1]}") from None

    def schema(self) -> Schema:
        return Schema(dim=self.dim, classes=self.classes.ordered())

    def _parse(self) -> Iterator[Parsed]:
        limit = self.like.dim if self.like else 2**63
        parse = partial(Parsed, limit=limit, needs_labels=self.request.labels is not None)
        threads = runtime.max_threads()
        with open_text(self.request.path, self.request.encoding) as file:
            texts = iter(partial(whole_lines, file, BLOCK_SIZE), "")
            yield parse(next(texts, ""))
            if threads == 1:
                yield from map(parse, texts)
                return
            # Executor.map would read the whole file ahead.
            with ThreadPoolExecutor(threads) as pool:
                pending: deque[Future[Parsed]] = deque()
                for text in texts:
                    pending.append(pool.submit(parse, text))
                    if len(pending) > 2 * threads:
                        yield pending.popleft().result()
                yield from (future.result() for future in pending)

    def _labels(self, parsed: Parsed) -> Array | None:
        if self.request.labels is None:
            return None
        if not self.wants_classes(text=False):
            return parsed.labels
        _, first, codes = np.unique(parsed.labels, return_index=True, return_inverse=True)
        return self.classes.encode(map(parsed.spelling, first))[codes]
