import pytest

from sco.learners.online import recipes


@pytest.fixture
def lazy_in_any_dimension(monkeypatch):
    """Lets small sparse examples reach the iterates that are meant for many columns."""
    monkeypatch.setattr(recipes, "_FEWEST_SHRUNK_COLUMNS", 1)
