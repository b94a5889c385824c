"""The life of the process under Callgrind. However it ends, it leaves nothing behind."""

from __future__ import annotations

import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from cyclecheck.clocks.dumps import MissingCount, callgrind_options, take_count
from cyclecheck.clocks.valgrind import Valgrind, unusable
from cyclecheck.clocks.worker import Reply, Request, Switch
from cyclecheck.errors import DeviceError

# All else is withheld: many variables choose a kernel or an allocator, and so change the count.
_INHERITED = (
    *("HOME", "LD_LIBRARY_PATH", "PATH", "VALGRIND_LIB"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONPYCACHEPREFIX"),
)
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONMALLOC": "malloc",  # which is not counted
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Valgrind runs `rep movsb` a byte at a time, and counts it so, which would make copying seem
    # many times dearer than it is.
    "GLIBC_TUNABLES": (
        "glibc.cpu.hwcaps=-ERMS"
        f":glibc.cpu.x86_rep_movsb_threshold={2**40}:glibc.cpu.x86_rep_stosb_threshold={2**40}"
    ),
}
_PROGRAM = (
    "import sys; _, folder, descriptor, *sys.path[:] = sys.argv\n"
    "from cyclecheck.clocks.worker import main; main(folder, int(descriptor))"
)
_LAST_LINES = 40
_SWITCH_SECONDS = 120  # vgdb would wait for good on a process that has died
_ROOM = 2**22  # bytes: more than a dump takes


class Process:
    """Answers one request at a time. A failure or an interruption stops it for good."""

    def __init__(self, valgrind: Valgrind) -> None:
        self.built: set[int] = set()
        self._owner, self._vgdb = os.getpid(), valgrind.vgdb
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        _require_room()
        with ExitStack() as held:
            self._folder = folder = tempfile.mkdtemp(prefix="cyclecheck-callgrind-")
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            self._environment = {**inherited, **_FIXED, "TMPDIR": folder}
            self._output = held.enter_context(tempfile.TemporaryFile())
            self._socket, theirs = map(held.enter_context, socket.socketpair())
            self._child = subprocess.Popen(
                [
                    *(str(valgrind.path), *callgrind_options(Path(folder))),
                    *(sys.executable, "-c", _PROGRAM),
                    *map(str, [folder, theirs.fileno(), *sys.path]),
                ],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
            held.callback(_kill, self._child)
            theirs.close()
            watched = self._child.pid, self._socket
            threading.Thread(target=_hang_up_after, args=watched, daemon=True).start()
            self._stop = weakref.finalize(self, _release, self._owner, held.pop_all())

    @property
    def usable(self) -> bool:
        return self._stop.alive and self._owner == os.getpid()

    def ask(self, request: Request) -> Reply:
        with ExitStack() as on_failure:
            on_failure.callback(self._stop)  # a late reply would be taken for the next request's
            try:
                reply = self._exchange(request)
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                _require_room()
                raise DeviceError(self._last_words()) from None
            except MissingCount:
                _require_room()
                raise DeviceError(
                    f"Callgrind could not write its count to {self._folder}. Keep other programs "
                    "from filling or clearing that folder, or set TMPDIR to another."
                ) from None
            on_failure.pop_all()
        self.built.difference_update(request.forget)
        if reply.built and request.key is not None:
            self.built.add(request.key)
        return reply

    def _exchange(self, request: Request) -> Reply:
        """What a reading needs is done here, where it runs at full speed."""
        self._socket.sendall(pickle.dumps(request))
        with self._socket.makefile("rb") as messages:
            while not isinstance(message := pickle.load(messages), Reply):
                if isinstance(message, Switch):
                    self._switch(message)
                    self._socket.sendall(pickle.dumps(None))
                else:
                    self._socket.sendall(pickle.dumps(take_count(Path(self._folder))))
        return message

    def _switch(self, switch: Switch) -> None:
        where = [f"--pid={switch.pid}", f"--vgdb-prefix={self._folder}/vgdb"]
        order = ["--max-invoke-ms=0", "instrumentation", "on" if switch.on else "off"]
        try:
            subprocess.run(
                [str(self._vgdb), *where, *order],
                env=self._environment,  # it finds Valgrind by the names of the user and the host
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SWITCH_SECONDS,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            _require_room()
            raise DeviceError(
                "vgdb could not reach Callgrind. Try a later Valgrind, or choose another clock.\n"
                + (error.stderr or b"").decode(errors="replace")
            ) from None

    def _last_words(self) -> str:
        status = self._child.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._output.seek(0)
        said = self._output.read().decode(errors="replace").splitlines()[-_LAST_LINES:]
        cure = "Check that there is memory to spare, try a later Valgrind, or choose another clock."
        return "\n".join([f"Valgrind ended while counting ({how}). {cure}", *said])


def _require_room() -> None:
    """Valgrind fails on a full disk in many ways, and cannot write down which."""
    try:
        with tempfile.TemporaryFile() as trial:
            trial.write(bytes(_ROOM))
    except OSError as error:
        raise unusable(
            f"Valgrind cannot write to the folder for temporary files ({error.strerror}). Free "
            "some space there, or set TMPDIR to another folder."
        ) from None


def _hang_up_after(pid: int, ours: socket.socket) -> None:
    """A fork of the process could outlive it, and would hold the other end open."""
    with suppress(OSError):  # it has been stopped already
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        ours.shutdown(socket.SHUT_RDWR)


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()


def _release(owner: int, held: ExitStack) -> None:
    """A fork has a copy of all this, which is not its own to end."""
    if owner == os.getpid():
        held.close()
