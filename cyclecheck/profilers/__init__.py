"""Measuring what each operator costs, apart from the sessions whose counts are judged."""
