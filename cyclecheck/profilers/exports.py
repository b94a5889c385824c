"""An exported graph, counted by the submodules that its nodes came from."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Sequence

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.profilers.probe import Counts
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import summed


def as_modules(graph: Counts, modules: Sequence[Operator]) -> Counts:
    """Each node goes to the deepest submodule that its scope names, or else to the first."""
    modules = [row for row in modules if row.is_operator]
    tree = _Tree([module.name for module in modules[1:]])
    owners = [tree.owner(node.scope) for node in graph.operators if node.is_operator]
    if len(modules) > 1 and not any(owners):
        raise InputError(
            "No scope of the graph is named after a submodule, so the two cannot be held against "
            "each other. Export the module with torch.onnx.export, and keep the names and the "
            "metadata of its nodes."
        )
    nodes: list[list[Operator]] = [[] for _ in modules]
    for owner, node in zip(owners, graph.operators):
        nodes[owner].append(node)
    rows = list(map(_as_module, modules, nodes))
    rows += [row for row in graph.operators if not row.is_operator]
    owners += range(len(modules), len(rows))  # those others come last, and stay as they are
    counted = graph.net()
    rounds = np.zeros((len(counted), 1 + len(rows)))
    np.add.at(rounds.T, [0, *(1 + owner for owner in owners)], counted.T)
    return Counts(rows, rounds.tolist(), step=graph.step)


def _as_module(module: Operator, nodes: Sequence[Operator]) -> Operator:
    """With the work of its nodes."""
    row = summed(module.name, module.type, nodes)
    return row._replace(shapes=module.shapes)


class _Tree:
    """The submodules' paths. An exporter may write any ending of one as a scope.

    So `layer1/layer1.0/relu_1` is the second call of the module `layer1/0/relu`.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._numbers = {"": 0, **{path: 1 + at for at, path in enumerate(paths)}}
        self._endings: dict[str, list[str]] = defaultdict(list)
        for path in sorted(paths, key=lambda path: path.count("/")):
            names = path.split("/")
            for start in range(len(names)):
                self._endings[".".join(names[start:])].append(path)

    def owner(self, scope: str) -> int:
        path = ""
        for name in scope.split("/"):
            called = [*self._endings[name], *self._endings[re.sub(r"_\d+$", "", name)]]
            within = (each for each in called if not path or each.startswith(f"{path}/"))
            path = next(within, path)
        return self._numbers[path]
