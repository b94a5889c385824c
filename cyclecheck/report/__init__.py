"""Plots, pages and terminal tables, all drawn from Results."""
