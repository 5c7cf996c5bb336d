"""PP-OCR detection and recognition models, driven directly on ONNX Runtime or torch."""
