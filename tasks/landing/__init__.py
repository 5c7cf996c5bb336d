"""Writes the lake. `docs/lake-format.md` explains the protocol.

Shards are replaced in this order: child tables, `documents`, `changes`, copies. While a landing is pending, a shard
that it edits is whole if it is as recorded or has that landing's number, so a kill never looks like damage.
"""
