"""The OCR service: `chartlake serve`."""
