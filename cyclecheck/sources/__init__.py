"""A file for each Source, and the choice between them."""
