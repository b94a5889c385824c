"""Baselines, and the gate that holds a result to one."""
