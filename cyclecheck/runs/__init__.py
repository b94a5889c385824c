"""The run folder, and files of measurements made elsewhere."""
