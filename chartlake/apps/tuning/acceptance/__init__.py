"""`chartlake tune acceptance`: fits the acceptance model to what people found right and wrong."""
