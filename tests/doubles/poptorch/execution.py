"""The double's executors: wrapping a model, compiling it, and running it on the shared IPUs."""
