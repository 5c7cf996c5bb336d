"""The OCR service, used as an engine."""
