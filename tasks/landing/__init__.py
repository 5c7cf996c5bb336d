"""Writes the lake. `docs/lake-format.md` explains the protocol."""
