"""Where long work says what it is doing. The plugin and the commands show it to the user."""

import logging

progress = logging.getLogger("cyclecheck.progress")
"""INFO comes before a wait that will be long; DEBUG is a tick, worth showing now and then."""
