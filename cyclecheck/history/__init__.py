"""Every run in a folder, as a timeline for each series."""
