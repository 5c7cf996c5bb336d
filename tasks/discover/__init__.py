"""Compares a source with the lake, and decides what there is to do."""
