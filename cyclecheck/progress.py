"""Where long work says what it is doing. The plugin and the commands show it to the user."""

import logging

# Outside logging's registry, so that pytest does not print every tick under a failure.
progress = logging.Logger("cyclecheck.progress")
"""INFO comes before a wait that will be long; DEBUG is a tick, worth showing now and then."""
