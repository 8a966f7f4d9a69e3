"""`.abstract` files: what a folder is about, extracted with no model."""
