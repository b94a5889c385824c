"""A Config in the terms of each framework."""
