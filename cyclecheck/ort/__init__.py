"""The calls to ONNX Runtime. They may run under Valgrind, where importing `onnx` takes seconds.

So this imports neither that nor `cyclecheck.host`, which plans the work and sends it as plain data.
"""
