"""Running a graph on ONNX Runtime, and counting it. Nothing here imports `host.api`."""
