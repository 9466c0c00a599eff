"""The claims of the theory, each with an experiment. `claims.toml` holds their text."""

import importlib
import tomllib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, cast

from sco.experiments.claims.lab import Check, Lab
from sco.problems.seeds import derive_seed


@dataclass(frozen=True)
class Claim:
    """Its experiment is the function named after its `id`, in the module named by its `part`."""

    id: str
    part: str
    title: str
    source: str
    statement: str
    why: str
    experiment: str

    @property
    def function(self) -> Callable[[Lab], None]:
        module = importlib.import_module(f"{__name__}.{self.part}")
        return cast(Callable[[Lab], None], getattr(module, self.id.replace("-", "_")))


@dataclass(frozen=True)
class Outcome:
    """What an experiment recorded, and the `error` that stopped it, if one did."""

    claim: Claim
    lab: Lab
    error: str | None

    @property
    def passed(self) -> bool:
        return not self.error and all(check.passed for check in self.lab.checks)

    @property
    def headline(self) -> Check | None:
        """The first check that failed, or else the claim's main one."""
        return next((check for check in self.lab.checks if not check.passed), self.lab.headline)


@cache
def text() -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath("claims.toml").read_text("utf-8"))


def all_claims() -> dict[str, Claim]:
    return {
        name: Claim(name, part, **claim)
        for part, content in text()["parts"].items()
        for name, claim in content["claims"].items()
    }


def run_claim(claim: Claim, *, quick: bool = False, seed: int = 0) -> Outcome:
    lab = Lab(quick, derive_seed(seed, zlib.crc32(claim.id.encode())))
    error = None
    try:
        claim.function(lab)
    except Exception as failure:  # one broken learner must not hide the other verdicts
        error = f"{type(failure).__name__}: {failure}"
    return Outcome(claim, lab, error)
