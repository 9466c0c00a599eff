# Only other modules of the core use this one.
