"""Vision-language OCR models. Only `local` and the layout model import torch."""
