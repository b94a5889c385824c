"""The run folder: writing it, reading it and resuming it."""
