"""Standing between a PyTorch module's callers and its `forward`."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from typing import Any, Callable, Iterator, Sequence


@contextmanager
def wrapped(modules: Sequence[Any], wrap: Callable[[int, Any], Any]) -> Iterator[None]:
    """Meanwhile each has `wrap(index, forward)` in place of its own.

    Not hooks, which are dear, and turn some modules away from their fused kernels.
    """
    with ExitStack() as restore:
        for index, module in enumerate(modules):
            own = vars(module)
            if "forward" in own:
                restore.callback(own.update, forward=own["forward"])
            else:
                restore.callback(own.pop, "forward")
            own["forward"] = wrap(index, getattr(module, "forward", None))
        yield
