"""The ways in that are no flows: the command line, `convert`, the OCR service and the review page."""
