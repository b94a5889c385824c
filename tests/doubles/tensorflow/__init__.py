"""A strict double of the configuration in Graphcore's TensorFlow."""
