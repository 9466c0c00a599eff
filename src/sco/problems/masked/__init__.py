"""The paper's problem: the centre of points with missing coordinates."""

__all__: list[str] = []
