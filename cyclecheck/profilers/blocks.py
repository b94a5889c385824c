"""Which of PopTorch's blocks each submodule runs in.

A block lasts from its BeginBlock, Block or BlockFunction until the next, so only a call can tell.
PopTorch tells each one to `Block._stages_manager`, which it sets while it traces.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator

from cyclecheck.results.stages import Place
from cyclecheck.sources.torch_ipu import import_poptorch
from cyclecheck.sources.torch_step import Work, measuring
from cyclecheck.workloads.pytorch import TorchModel, import_torch


class Blocks:
    def __init__(self, model: TorchModel) -> None:
        self._block, self._model = import_poptorch().Block, model
        self._modules = list(model.module.modules())
        self._running: list[int] = []
        self._ipus: dict[int, set[int]] = defaultdict(set)  # that each module was seen on

    @contextmanager
    def watching(self) -> Iterator[None]:
        """These hooks come after those of BeginBlock, so a module is seen in its own block."""
        with ExitStack() as hooks:
            for index, module in enumerate(self._modules):
                if not isinstance(module, import_torch().jit.ScriptModule):  # which takes none
                    self._watch(index, module, hooks)
            yield

    def rehearse(self) -> None:
        """Watch one batch on the CPU, where PopTorch traces nothing."""
        work = Work.of(self._model, None)
        positional, named = arguments = work.inputs.arguments()
        with ExitStack() as restore:
            restore.callback(setattr, self._block, "_stages_manager", self._block._stages_manager)
            self._block._stages_manager = _Manager()
            with measuring(work, arguments, 0), self.watching():
                work.module(*positional, **named)

    def places(self) -> list[Place]:
        """A stage has its IPU's number. A module that spans several is in no one stage."""
        if all(ipus == {0} for ipus in self._ipus.values()):  # as with no blocks at all
            return []
        places = [Place()] * len(self._modules)
        for index, (ipu, *others) in self._ipus.items():
            if not others:
                places[index] = Place(stage=ipu, ipu=ipu)
        return places

    def _watch(self, index: int, module: Any, hooks: ExitStack) -> None:
        """Not by bound methods: a deep copy of the module is trained, and would copy us too."""
        hooks.enter_context(module.register_forward_pre_hook(lambda *_: self._enter(index)))
        hooks.enter_context(module.register_forward_hook(lambda *_: self._leave()))

    def _enter(self, index: int) -> None:
        if not index:  # a batch begins, and the one before may have failed halfway
            self._running.clear()
        self._running.append(index)
        self._note()

    def _leave(self) -> None:
        self._note()
        self._running.pop()

    def _note(self) -> None:
        if manager := self._block._stages_manager:
            for index in self._running:
                self._ipus[index].add(manager._current_ipu or 0)


class _Manager:
    """As much of PopTorch's own as a block calls."""

    _current_ipu: int | None = None

    def beginStage(self, user_id: Any, ipu_id: int | None) -> None:
        self._current_ipu = ipu_id

    def nextAutoId(self) -> None:
        """BeginBlock keeps the id that it is given, and it is for PopTorch to give one."""

    def resetAutoId(self) -> None:
        pass
