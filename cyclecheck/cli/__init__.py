"""The `cyclecheck` command: a thin file for each subcommand."""
