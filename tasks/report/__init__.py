"""The quality report. It is made of counts alone: no column that holds a document's text or name is ever read."""
