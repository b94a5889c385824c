"""PopART's exceptions, which have three unrelated roots."""


class popart_exception(Exception):
    """PopART refused a model, an option or a call."""


class popart_internal_exception(popart_exception): ...


class popart_runtime_error(popart_exception): ...


class OutOfMemoryException(popart_exception):
    """A step does not fit in memory. The message has the sizes."""

    def getSummaryReport(self) -> str:
        return str(self)

    def getProfilePath(self) -> str:
        return ""


class poplibs_exception(Exception): ...


class poplar_exception(Exception): ...


class poplar_runtime_error(poplar_exception): ...


class poplar_application_runtime_error(poplar_runtime_error): ...


class poplar_system_runtime_error(poplar_runtime_error): ...


class poplar_recoverable_runtime_error(poplar_system_runtime_error): ...


class poplar_unrecoverable_runtime_error(poplar_system_runtime_error): ...


class poplar_unknown_runtime_error(poplar_system_runtime_error): ...
