from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sco._core import runtime

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of others' data beside the checkout. Tests that need it skip without it."""
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return SHARED


@pytest.fixture(params=runtime.INSTRUCTION_SETS)
def instruction_set(request):
    """Runs the test once for each set of kernels that this processor supports."""
    before = runtime.current_instruction_set()
    runtime.use_instruction_set(request.param)
    yield request.param
    runtime.use_instruction_set(before)
