"""The CPU's counters. Each counts for the calling thread alone, and only while it runs."""

from __future__ import annotations

import ctypes
import errno
import os
import platform
import struct
import sys
import threading
import time
import weakref
from pathlib import Path

from cyclecheck.clocks import Read
from cyclecheck.errors import DeviceError


def open_pmu() -> Read:
    if len(list(_EVENT_SOURCES.glob("*/cpus"))) > 1:
        raise _unusable("pmu", "this CPU mixes kinds of core, and a counter follows only one kind")
    # Counting user space alone is what the kernel allows an unprivileged process.
    event = _PerfEvent("pmu", _TYPE_HARDWARE, _PINNED | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR)
    return event.read


def open_tsc() -> Read:
    try:
        source = int((_EVENT_SOURCES / "msr" / "type").read_text())
    except OSError:
        raise _unusable("tsc", "it needs Linux on x86, with the msr event source") from None
    # The msr source cannot leave the kernel out, so this one takes privileges.
    return _PerfEvent("tsc", source, _PINNED).read


def open_cpu_time() -> Read:
    if hasattr(time, "thread_time_ns"):
        return time.thread_time_ns
    if hasattr(time, "CLOCK_THREAD_CPUTIME_ID"):  # macOS, before Python 3.10
        return lambda: time.clock_gettime_ns(time.CLOCK_THREAD_CPUTIME_ID)
    raise _unusable("cpu-time", "this Python has no CPU time by thread", "Use Python 3.10 or later")


# From linux/perf_event.h.
_EVENT_SOURCES = Path("/sys/bus/event_source/devices")
_SYSCALLS = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319}
_TYPE_HARDWARE = 0
_CYCLES = 0  # The first event of the hardware source, and of the msr source.
_PINNED, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1 << 2, 1 << 5, 1 << 6
_WITH_TIMES_ENABLED_AND_RUNNING = 0b11
_CLOSE_ON_EXEC = 1 << 3
_ATTRIBUTES = struct.Struct("IIQ16xQQ16x")  # type, size, config, read_format, flags
_READING = struct.Struct("QQQ")  # count, time enabled, time running


class _PerfEvent(threading.local):
    """A perf event follows the thread that opened it, so each thread and fork opens its own."""

    def __init__(self, name: str, source: int, flags: int) -> None:
        self._name, self._source, self._flags = name, source, flags
        self._descriptor = _Descriptor(_perf_event_open(name, source, flags))
        if self.read() == self.read():
            raise _unusable(name, "the counter does not advance, as under some hypervisors")

    def read(self) -> int:
        if self._descriptor.pid != os.getpid():
            self._descriptor = _Descriptor(_perf_event_open(self._name, self._source, self._flags))
        # A pinned event that loses its counter reads as empty. Scaling up the part that was
        # counted, as perf does, would give an estimate and not a measurement.
        reading = os.read(self._descriptor.number, _READING.size)
        if reading:
            count, enabled, running = _READING.unpack(reading)
            if running >= enabled:
                return int(count)
        raise _unusable(
            self._name,
            "another program took the counter for part of the time",
            "Stop other profilers, or use the cpu-time clock",
        )


class _Descriptor:
    """A file descriptor that closes when its thread ends or its clock is dropped."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.pid = os.getpid()
        weakref.finalize(self, os.close, number)


def _perf_event_open(name: str, source: int, flags: int) -> int:
    syscall = _SYSCALLS.get(platform.machine())
    if platform.system() != "Linux" or syscall is None or sys.maxsize < 2**32:
        raise _unusable(name, f"it needs 64-bit Linux on one of {', '.join(_SYSCALLS)}")
    attributes = _ATTRIBUTES.pack(
        source, _ATTRIBUTES.size, _CYCLES, _WITH_TIMES_ENABLED_AND_RUNNING, flags
    )
    this_thread, any_cpu, no_group = 0, -1, -1
    number: int = ctypes.CDLL(None, use_errno=True).syscall(
        ctypes.c_long(syscall),
        ctypes.create_string_buffer(attributes),
        *map(ctypes.c_long, (this_thread, any_cpu, no_group, _CLOSE_ON_EXEC)),
    )
    if number < 0:
        raise _refused(name, ctypes.get_errno(), flags)
    return number


def _refused(name: str, code: int, flags: int) -> DeviceError:
    cause = f"perf_event_open failed ({os.strerror(code)})"
    if code in (errno.EACCES, errno.EPERM):
        level = 2 if flags & _EXCLUDE_KERNEL else 1
        cure = f"Set kernel.perf_event_paranoid to {level} or less, or grant CAP_PERFMON"
        return _unusable(name, cause, f"{cure}, or use the cpu-time clock")
    if code in (errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP):
        cause = "the kernel offers no such counter, as in most virtual machines"
    return _unusable(name, cause)


def _unusable(name: str, cause: str, cure: str = "Use the cpu-time clock") -> DeviceError:
    return DeviceError(f"The {name} clock cannot be used: {cause}. {cure}.")
