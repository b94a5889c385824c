"""The history as a site: the morning page, a page for each series, and the summary."""
