"""The PopART driver: the same calls on an IPU and on the host."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from cyclecheck.config import Config
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.frameworks import popart as lowering
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.measure.bay import Shape
from cyclecheck.measure.device import Device
from cyclecheck.measure.progress import progress
from cyclecheck.measure.recovery import Recovery
from cyclecheck.measure.source import Origin, closed
from cyclecheck.measure.subject import profile_name
from cyclecheck.workloads.model import Model, Workload
from cyclecheck.workloads.training import Training


class PopartSource:
    """One compiled session, and its turns on a shared device."""

    framework = "popart"

    def __init__(
        self, workload: Workload | Training, config: Config, device: Device, label: str
    ) -> None:
        # Not at the top: this imports onnx, which may only follow the device's popart.
        from cyclecheck.workloads.graph import build_graph

        self._training = None
        if isinstance(workload, Training):
            if device.kind == "host":
                raise Unsuited("training needs an IPU")
            self._training, workload = workload, workload.workload
        if isinstance(workload, Model) and workload.inputs and config.synthetic_data:
            raise InputError(
                "PopART ignores the Model's inputs under synthetic data. Leave one of them out."
            )
        self._device, self._label, self._asked = device, label, config
        self._graph = build_graph(workload, device.popart, training=self._training is not None)
        self._config = lowering.placed(config, self._graph)
        self._engine_options = effective_options(config)
        self._shape = Shape(self._config.ipus or 1, config.tiles_per_ipu or 0)
        self._counts: dict[str, float] = {}
        fault = device.popart.poplar_recoverable_runtime_error
        self._recovery = Recovery(label, fault, reset=device.bay.detach)
        self._stepio: Any = None
        self.session: Any = None
        self.counters = lowering.counter_names(self._config)

    @property
    def origin(self) -> Origin:
        notes = (*self._origin.notes, *self._graph.notes, *self._recovery.notes)
        return replace(self._origin, notes=notes)

    def prepare(self) -> None:
        popart, config, digest = self._device.popart, self._config, self._graph.digest()
        options = lowering.session_options(popart, config)
        handle = self._device.handle_for(self, self._shape, cached=options.enableEngineCaching)
        # prepareDevice() holds the GIL for minutes on an IPU, so this is the last chance to speak.
        level = logging.INFO if self._device.kind == "ipu" else logging.DEBUG
        progress.log(level, "compiling %s", self._label)
        kind = popart.TrainingSession if self._training else popart.InferenceSession
        self.session = kind(
            fnModel=self._graph.serialize(overlap_io=config.overlap_io),
            dataFlow=lowering.data_flow(popart, config, self._graph.anchors),
            deviceInfo=handle,
            patterns=lowering.patterns(popart, config),
            userOptions=options,
            **self._training_arguments(),
            **({} if config.profile_dir is None else {"name": profile_name(config, digest)}),
        )
        self.session.prepareDevice(loadEngine=False)
        origin = self._device.origin(handle, self._asked)
        self._origin = replace(origin, graph_digest=digest, engine_options=self._engine_options)
        if not self._device.offline:
            self._stepio = popart.PyStepIO(self._step_inputs(), self.session.initAnchorArrays())
            self._recovery.run(self._load)

    def sample(self) -> dict[str, float]:
        self._recovery.run(self._step)
        return dict(self._counts)

    def read(self, counter: str) -> float:
        """The count of the last run, or PopART's error."""
        if self._device.bay.loaded is not self and counter in self._counts:
            return self._counts[counter]
        self._load()
        count: int = self.session.getCycleCount(lowering.counter_id(counter))
        return count

    def close(self) -> None:
        self.session = self._stepio = None
        self._device.bay.release(self)

    def _step(self) -> None:
        self._load()
        self.session.run(self._stepio)  # the warm-up
        self.session.run(self._stepio)
        # Reading runs a device program, so it cannot wait until another engine is loaded.
        self._counts = {name: self.read(name) for name in self.counters}

    def _load(self) -> None:
        if self.session is None:
            raise closed(self._label)
        if self._device.offline:
            raise Unsuited("compiled only")
        bay = self._device.bay
        bay.attach(self, self._shape)
        if bay.loaded is not self:
            bay.loaded = None
            # PopART reloads by itself after another session, but not after a detach, and in
            # neither case does it send the weights again.
            self.session.loadEngineAndConnectStreams()
            self.session.weightsFromHost()
            # The host has no seed to set, and its results say so.
            if self._config.seed is not None and self._device.kind == "ipu":
                self.session.setRandomSeed(self._config.seed)
            bay.loaded = self

    def _step_inputs(self) -> dict[str, Any]:
        if self._config.synthetic_data:
            return {}
        inputs, accumulation = {}, self._config.gradient_accumulation or 1
        for name, batch in self._graph.batch.items():
            replicas = 1 if self._graph.is_broadcast(name) else self._config.replicas
            shape = (self._config.batches_per_step, accumulation, replicas, *batch.shape)
            inputs[name] = np.broadcast_to(batch, shape).copy()
        return inputs

    def _training_arguments(self) -> dict[str, Any]:
        if self._training is None:
            return {}
        loss = self._training.loss or self._graph.anchors[0]
        return {"loss": loss, "optimizer": self._training.optimizer}
