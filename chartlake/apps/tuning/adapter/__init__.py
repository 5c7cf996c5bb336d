"""`chartlake tune adapter`: trains a LoRA adapter for a large model."""
