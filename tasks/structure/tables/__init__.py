"""Finds tables and their cells."""
