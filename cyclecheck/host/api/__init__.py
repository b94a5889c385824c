"""PopART's classes, options and checks. `cyclecheck.host` exports their public names."""
