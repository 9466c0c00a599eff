"""The online loops, with their iterates, step rules and averaging."""
