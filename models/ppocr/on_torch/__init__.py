"""The default PP-OCR architecture on torch, for GPUs and for tuning. `runtime` needs only torch and numpy."""
