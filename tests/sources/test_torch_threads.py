"""Work on another thread is refused, and a thread that has nothing to do with it is not."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from cyclecheck import InputError, Session, TorchModel
from tests.sources.test_torch_inputs import Calls
from tests.torch_extra import need_torch

torch = need_torch()


def measure(module):
    with Session(TorchModel(module, torch.ones(256, 256)), device="host") as session:
        return session.run()["outer"]


def square(x):
    return x @ x


@contextmanager
def background(pause):
    stop = threading.Event()

    def poll():
        while not stop.wait(pause):
            pass

    (thread := threading.Thread(target=poll)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_pool_made_in_forward_is_refused():
    def forward(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(square, x).result()

    with pytest.raises(InputError, match=r"Calls does work on other threads.*without a pool"):
        measure(Calls(forward))


def test_a_lasting_pool_is_refused_for_a_part_of_the_work_and_beside_an_idle_thread():
    def forward(x):
        return square(square(x)), pool.submit(square, x).result()

    with ThreadPoolExecutor(1) as pool, background(pause=0.05):  # noqa: SIM117
        with pytest.raises(InputError, match="other threads"):
            measure(Calls(forward))


class Forks(torch.nn.Module):
    def forward(self, x):
        return torch.jit.wait(torch.jit.fork(square, x))


@pytest.mark.filterwarnings("ignore:`torch.jit:DeprecationWarning")
def test_a_fork_is_refused_only_where_it_runs_on_another_thread():
    assert measure(Forks()) > 0
    with pytest.raises(InputError, match=r"torch\.jit\.fork"):
        measure(torch.jit.script(Forks()))


def test_forward_cannot_ask_for_more_threads():
    threads, set_threads = set(), torch.set_num_threads

    def forward(x):
        torch.set_num_threads(2)
        threads.add(torch.get_num_threads())

    measure(Calls(forward))
    assert threads == {1}
    assert torch.set_num_threads is set_threads


def test_threads_that_it_gets_another_way_are_refused():
    set_threads = torch.set_num_threads
    with pytest.raises(InputError, match="other threads"):
        measure(Calls(lambda x: (set_threads(2), x.sin())))


@pytest.mark.parametrize("pause", [10, 0.01, 0.001, 0])
def test_an_unrelated_thread_is_no_cause_to_refuse(pause):
    with background(pause):
        assert measure(Calls(square)) > 0


def test_a_thread_that_only_the_first_call_uses_is_no_cause_either():
    with ThreadPoolExecutor(1) as pool:
        loaded = []
        assert measure(Calls(lambda x: loaded or loaded.append(pool.submit(square, x).result())))
