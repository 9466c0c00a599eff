"""Inner loops of the certified solvers."""
