"""The words and figures that every reader shares."""
