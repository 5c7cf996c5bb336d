"""Lays out a document that has no pages of its own, so that its rows have boxes and review has a page to show.

Checkpoints hold boxes and pages are drawn again from the file, so moving text needs a new READING_REVISION.
"""
