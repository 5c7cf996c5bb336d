"""The quality report. It is made of counts: no column that holds a document's text is ever read."""
