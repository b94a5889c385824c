"""Choosing and holding a device, and sampling workloads on it."""
