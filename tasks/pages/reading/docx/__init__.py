"""Reads a Word document from its XML, as it would be with all tracked changes accepted."""
