"""Reads a page of a file on disk into a `PageReading`."""
