"""The lake's format, and its reader."""
