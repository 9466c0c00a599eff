"""The compiled core: arrays and numbers in, arrays and numbers out."""
