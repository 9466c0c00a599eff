"""Reading samples, and saving and loading fits."""

__all__: list[str] = []
