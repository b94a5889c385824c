"""The double's executors: wrapping a module, compiling it, and running it on the shared IPUs.

The counts are made up from the tensors that a traced batch produces, and test nothing but the code
around them. A layer's `ipu_id` stands for a `poptorch.BeginBlock` on that IPU.
"""

import copy
import hashlib
import json
import weakref
from contextlib import ExitStack
from pathlib import Path

import ipu_machine as machine
import ipu_memory
import ipu_programs as programs
import ipu_reports as reports
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_flatten, tree_map

__all__ = [
    "Block",
    "Error",
    "NameScope",
    "PoplarExecutor",
    "RecoverableError",
    "UnrecoverableError",
    "__version__",
    "for_loop",
    "inferenceModel",
    "trainingModel",
]

__version__ = "3.4.0+double"

_ALWAYS, _ON_DEMAND, _NEVER = range(3)  # ConnectionType
_PIPELINED = 0  # ExecutionMode
_PRODUCTS = ("linear", "matmul", "conv1d", "conv2d")
_OPTIMIZERS = (torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW, torch.optim.RMSprop)
_in_training = weakref.WeakSet()
_traces = []


class Error(Exception):
    type = message = location = ""


class RecoverableError(Error): ...


class UnrecoverableError(Error): ...


class _Trace(TorchFunctionMode):
    def __init__(self, plan):
        super().__init__()
        self.plan, self.times, self.ipu = plan, 1, 0
        self.scopes, self.ops, self.tensors = [], [], []
        self.switches = 0  # from one IPU to another

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            cycles = self.times * (100 + 40 * result.numel() // machine.TILES)
            is_product = function.__name__ in _PRODUCTS
            cycles *= self.plan.passes * (self.plan.product_cost if is_product else 1)
            cycles = round(machine.SLOWDOWN * cycles)
            shapes = [each.shape for each in (*args, result) if isinstance(each, torch.Tensor)]
            code = function, self.times, *shapes
            name = "/".join([*self.scopes, function.__name__])
            self.ops.append(programs.of_node(name, function.__name__, code, cycles))
            if function.__name__ in programs.CONVOLUTIONS and args[2] is not None:
                self.ops += programs.bias("", training=self.plan.training)
            kind = "product" if is_product else "activation"
            self.tensors.append(ipu_memory.Tensor(name, kind, _bytes(result), self.ipu))
        return result

    def enter_layer(self, layer, arguments):
        self.switches += layer.ipu_id != self.ipu
        self.ipu = layer.ipu_id


class Block:
    """It tells a manager, which there is only during a trace. So does the hook of BeginBlock."""

    _stages_manager = None

    def __init__(self, user_id=None, ipu_id=None):
        self._user_id, self._ipu_id = user_id, ipu_id

    def __enter__(self):
        if Block._stages_manager is not None:
            Block._stages_manager.beginStage(self._user_id, self._ipu_id)

    def __exit__(self, type, value, traceback):
        pass


class _StagesManager:
    _current_ipu = None

    def beginStage(self, user_id, ipu_id):
        self._current_ipu = ipu_id


class NameScope:
    """Outside a trace it does nothing."""

    def __init__(self, name):
        assert isinstance(name, str), "The name of a scope is text."
        self.name = name

    def __enter__(self):
        if _traces:
            _traces[-1].scopes.append(self.name)

    def __exit__(self, type, value, traceback):
        if _traces:
            _traces[-1].scopes.pop()


def _scope_submodules(model, hooks):
    """A call opens only the last part of its module's path, so a ModuleList leaves no trace."""
    for path, layer in list(model.named_modules())[1:]:
        scope = NameScope(path.rpartition(".")[2])
        hooks.enter_context(layer.register_forward_pre_hook(lambda *_, s=scope: s.__enter__()))
        hooks.enter_context(layer.register_forward_hook(lambda *call, s=scope: s.__exit__(*call)))


def for_loop(count, body, inputs):
    """Traced, it costs `count` bodies. Either way the body runs once, as PopTorch's does."""
    if not isinstance(inputs, list) or not all(isinstance(x, torch.Tensor) for x in inputs):
        raise ValueError(
            "poptorch.for_loop expects input tensors (inputs) to be a list of tensors."
        )
    trace = _traces[-1] if _traces else _Trace(ipu_memory.Plan())
    if trace.plan.training:
        raise Error("poptorch.for_loop() is only supported in inference.")
    inputs = [tensor.clone() for tensor in inputs]
    trace.times *= count
    outer, trace.scopes = trace.scopes, []  # the body has a Builder of its own
    outputs = body(*inputs)
    trace.scopes = outer
    trace.times //= count
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    if len(outputs) != len(inputs):
        raise Error("The body of a for_loop must return as many tensors as it takes.")
    return outputs


def inferenceModel(model, options=None):
    return PoplarExecutor(copy.copy(model), options, False, __version__)


def trainingModel(model, options=None, optimizer=None):
    if model in _in_training:
        raise RuntimeError("Model has already been wrapped in 'poptorch.trainingModel'.")
    assert isinstance(optimizer, (type(None), *_OPTIMIZERS)), "Unsupported optimizer type."
    _in_training.add(model)
    return PoplarExecutor(copy.copy(model), options, True, __version__, optimizer, model)


class PoplarExecutor:
    def __init__(self, model, options, training, poptorch_version, optimizer=None, user_model=None):
        from poptorch import Options

        options = options or Options()
        if not isinstance(options, Options):
            raise Error(f"Invalid type: 'options' is of type {type(options)}")
        if not training and options.Training.gradient_accumulation != 1:
            raise Error("You must set poptorch.Options().Training.gradientAccumulation to 1")
        options._freeze()
        self._model, self._user_model, self._options = model, user_model, options.clone()
        self._training, self._optimizer = training, optimizer
        self._batch_cycles = self._locks = self._count = None

    def compile(self, *args, **kwargs):
        options, backend = self._options, self._options._Popart.options
        trace = self._trace(*tree_map(self._one_batch, (args, kwargs)))
        self._schedule, self._device_is_null = self._scheduled(trace), False
        cycles = sum(op.cycles for op in trace.ops if op.code)
        offline = options.connection_type == _NEVER
        modelled = options.exists("use_model") and options.use_model
        if self._counts_cycles() and (offline or modelled):
            raise Error("Cycle count logging is only supported on actual IPU hardware.")
        if options.connection_type == _ALWAYS:
            self._acquire()
        # The PopART beneath hashes layers and shapes, and no value, not even a loop's count.
        engine = backend.get("engineOptions", {})
        hashed = repr((self._model, _shapes(args, kwargs), trace.plan, engine)).encode()
        key, cache = hashlib.sha256(hashed).hexdigest(), backend.get("cachePath", "")
        cached = Path(cache, f"{key}.popef")
        if backend.get("enableEngineCaching") and cached.exists():
            cycles, counted = json.loads(cached.read_text())
            assert counted == self._counts_cycles(), "The cached executable has other counters."
            reports.restore(engine, self._name, cache, key)
        else:
            machine.log("compile", batches=options.device_iterations, training=self._training)
            self._lay_out(trace, engine, cache, key)
            if backend.get("enableEngineCaching"):
                cached.parent.mkdir(parents=True, exist_ok=True)
                cached.write_text(json.dumps([cycles, self._counts_cycles()]))
        self._batch_cycles, self._shapes = cycles, _shapes(args, kwargs)
        if options.connection_type == _ON_DEMAND:  # compile() ends by loading the engine
            self._acquire()

    def __call__(self, *args, **kwargs):
        assert self._options.connection_type != _NEVER, "Trying to run a model on an offline device"
        if not self.isCompiled():
            self.compile(*args, **kwargs)
        if not self._locks:
            self.attachToDevice()
        if _shapes(args, kwargs) != self._shapes:
            raise Error("The inputs don't match the inputs used to compile the model.")
        self._faulted = self._faulted or machine.run_faults()
        self._raise_if_faulted()
        options = self._options
        batches = options.device_iterations * options.Training.gradient_accumulation
        streamed = not options._Popart.options.get("syntheticDataMode")
        step = batches * self._batch_cycles
        self._count = machine.outer_count(step, streamed=streamed, warm=self._warm)
        self._warm = True
        backend = options._Popart.options
        engine, outlined = backend.get("engineOptions", {}), backend.get("enableOutlining", True)
        reports.ran(
            engine, self._name, self._schedule, options.device_iterations, outlined=outlined
        )

    def cycleCount(self):
        if not self._counts_cycles():
            raise Error("Cycle count logging is disabled.")
        if self._count is None:
            raise Error("Please run the model at least once before obtaining cycle count.")
        return self._count

    def isCompiled(self):
        return self._batch_cycles is not None

    def isAttachedToDevice(self):
        if self.isCompiled() and self._device_is_null:
            raise Error("Cannot find a valid device")
        return self.isCompiled() and bool(self._locks)

    def attachToDevice(self):
        self._require_compiled()
        if self._locks:
            raise Error("Device is already attached")
        assert not self._device_is_null, "PopTorch would follow a null pointer here."
        self._acquire()

    def detachFromDevice(self):
        self._require_compiled()
        if not self._locks:
            raise Error("Device is not attached")
        if self._warm:  # it reads back the state that a run left
            self._raise_if_faulted()
        self._let_go()

    def destroy(self):
        if self.isCompiled():
            self._let_go()
            self._batch_cycles = self._count = None
            _in_training.discard(self._user_model or self._model)

    @property
    def _name(self):
        default = "training" if self._training else "inference"
        return self._options.model_name if self._options.exists("model_name") else default

    @property
    def _blocks(self):
        return 1 + max(getattr(layer, "ipu_id", 0) for layer in self._model.modules())

    def _plan(self):
        backend = self._options._Popart.options
        proportion = backend.get("matmulOptions", {}).get("availableMemoryProportion", 0.6)
        return ipu_memory.Plan(
            ipus=self._blocks,
            batches=self._options.device_iterations,
            training=self._training,
            proportion=float(proportion),
            half_partials=backend.get("partialsTypeMatMuls") == "half",
            recomputes=bool(backend.get("autoRecomputation")),
        )

    def _scheduled(self, trace):
        """With the ops that PopART adds, unless the step cannot fill its pipeline."""
        options, training = self._options, self._training
        accumulation = options.Training.gradient_accumulation
        pipelined = options._execution_strategy.backendOptions()["execution_mode"] == _PIPELINED
        loop, depth, stages = "deviceIterations", options.device_iterations, trace.switches + 1
        if training:
            loop, depth, stages = "Training.gradientAccumulation", accumulation, 2 * stages - 1
        if pipelined and depth < stages:
            raise Error(
                f"poptorch.Options().{loop} must be greater than or equal to the number of "
                f"pipeline stages ({stages}) when using poptorch.PipelinedExecution."
            )
        ops = trace.ops + programs.crossings(trace.switches, pipelined=pipelined, training=training)
        weights = len(list(self._model.parameters())) if training else 0
        return programs.scheduled(ops, weights, accumulation, options.replication_factor)

    def _lay_out(self, trace, engine, cache, key):
        tensors, ipu = list(trace.tensors), 0
        for path, layer in self._model.named_modules():
            ipu = getattr(layer, "ipu_id", ipu)
            for name, weight in layer.named_parameters(path, recurse=False):
                tensors.append(ipu_memory.Tensor(name, "weight", _bytes(weight), ipu))
        memory = ipu_memory.lay_out(tensors, trace.plan, reports.instruments(engine))
        try:
            reports.compiled(engine, self._name, cache, key, memory)
        except (reports.Overflow, FileNotFoundError) as error:
            self._let_go()
            Error.type, Error.message = "popart_exception", error.args[0]  # on the class
            raise Error(f"In poptorch.cpp: 'popart_exception': {Error.message}") from None

    def _trace(self, args, kwargs):
        own = set(map(id, self._model.parameters()))
        groups = self._optimizer.param_groups if self._optimizer else []
        assert all(id(p) in own for group in groups for p in group["params"]), "A foreign optimizer"
        _traces.append(_Trace(self._plan()))
        Block._stages_manager = _StagesManager()
        try:
            with _traces[-1] as trace, ExitStack() as hooks:
                if self._options._module_namescope_enabled:
                    _scope_submodules(self._model, hooks)
                for layer in self._model.modules():
                    if hasattr(layer, "ipu_id"):
                        hooks.enter_context(layer.register_forward_pre_hook(trace.enter_layer))
                self._model(*args, **kwargs)
        finally:
            _traces.pop()
            Block._stages_manager = None
        return trace

    def _one_batch(self, value):
        if not isinstance(value, torch.Tensor):
            return value
        options = self._options
        batches = options.device_iterations * options.replication_factor
        batches *= options.Training.gradient_accumulation
        rows = len(value) if value.dim() else 1
        assert rows % batches == 0, "Invalid batch dimension"
        return value[: rows // batches] if value.dim() else value

    def _acquire(self):
        count = self._blocks * self._options.replication_factor
        self._device_is_null = True
        for first in range(0, machine.IPUS - count + 1, count):
            self._ipus = list(range(first, first + count))
            self._locks = machine.lock(self._ipus)
            if self._locks:
                machine.log("attach", ipus=self._ipus)
                self._device_is_null = self._warm = self._faulted = False
                return
        raise Error(f"In poptorch/CompilerImpl.cpp: Failed to acquire {count} IPU(s)")

    def _let_go(self):
        if self._locks:
            machine.log("detach", ipus=self._ipus)
            machine.unlock(self._locks)
        self._locks = None

    def _counts_cycles(self):
        return self._options._Popart.options.get("instrumentWithHardwareCycleCounter", False)

    def _raise_if_faulted(self):
        if self._faulted:
            RecoverableError.recovery_action = "IPU_RESET"
            raise RecoverableError("A tile took a parity error.")

    def _require_compiled(self):
        if not self.isCompiled():
            raise Error("Model has not been compiled or has been destroyed.")


def _bytes(tensor):
    return tensor.numel() * tensor.element_size()


def _shapes(args, kwargs):
    return [getattr(leaf, "shape", leaf) for leaf in tree_flatten((args, kwargs))[0]]
