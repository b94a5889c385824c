"""What a node of a graph is called in an inventory and a profile."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import onnx

_MODULES = "pkg.torch.onnx.name_scopes"  # as in ['', 'blocks.0', 'blocks.0.fc', 'linear_1']


def name_of(node: onnx.NodeProto) -> str:
    """Its own name, unless that is one of the numbers that PyTorch's default exporter gives.

    Those change with every edit upstream, so such a node is named by its module and its type.
    """
    scope, slash, leaf = str(node.name).lstrip("/").rpartition("/")
    module = None if scope else _module_of(node)
    if module is None:
        return scope + slash + (leaf or str(node.op_type))
    return f"{module.replace('.', '/')}/{node.op_type}".lstrip("/")


def _module_of(node: onnx.NodeProto) -> str | None:
    """The path of the innermost module that made it, which is empty for the model itself."""
    entries = getattr(node, "metadata_props", ())  # the SDK's onnx has no such field
    written = next((entry.value for entry in entries if entry.key == _MODULES), None)
    if written is None:
        return None
    try:
        *_, module, _call = ast.literal_eval(written)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return module if isinstance(module, str) else None
