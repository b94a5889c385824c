"""Finding out how much memory a workload takes."""
