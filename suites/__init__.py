"""The hardware suites. Each test is one claim, and an example to copy."""
