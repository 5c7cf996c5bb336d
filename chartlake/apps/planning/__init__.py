"""Sizes a GPU deployment: memory, cards and cost."""
