"""Choosing a device, holding it, and waiting for it."""
