"""Tunes the recogniser on a site's lines. It needs the extra `torch`."""
