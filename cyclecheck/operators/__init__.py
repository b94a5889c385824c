"""`cyclecheck bench`: its cases, its operators and their costs."""
