"""`chartlake tune`: adapts a model to a site's reviewed values and labelled pages."""
