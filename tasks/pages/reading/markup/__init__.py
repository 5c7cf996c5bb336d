"""Reads HTML, CDA and plain text. Nothing that a file refers to is opened."""
