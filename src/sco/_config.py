"""What this build and this processor use."""

import platform

import numpy as np

from sco._core import runtime

__all__ = ["show_config"]


def show_config() -> None:
    """Print the version, the vector instructions in use and the number of threads.

    `SCO_SIMD`, read at import, forces an instruction set. Threads follow `OMP_NUM_THREADS` and
    threadpoolctl.
    """
    from importlib.metadata import version

    available = ", ".join(runtime.INSTRUCTION_SETS)
    print(f"sco {version('sco')}, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"vector instructions: {runtime.current_instruction_set()} (available: {available})")
    print(f"threads: {runtime.max_threads()} ({'' if runtime.HAS_OPENMP else 'no '}OpenMP)")
