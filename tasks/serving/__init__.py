"""The parts of the OCR service that know nothing of HTTP. `flows/service/` puts them in order."""
