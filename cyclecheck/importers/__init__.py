"""Measurements made elsewhere, read from files as people save them."""
