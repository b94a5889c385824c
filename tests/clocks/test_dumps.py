"""Reading Callgrind's dumps. This one is cut down from 1,000 calls of `realloc(NULL, 16)`."""

import pytest

from cyclecheck.clocks.dumps import MissingCount, count_in, take_count

DUMP = b"""# callgrind format
events: Ir
summary: 202875

fn=realloc
cfn=malloc
calls=1000 3281 \n3412 189867

fn=malloc
3281 39867
cfn=_int_malloc
calls=1000 1338 \n* 150000

fn=_int_malloc
1338 150000

fn=go
0 12008
cfn=realloc
calls=1000 3394 \n0 189867
0 1000

totals: 202875
"""


def test_a_function_that_is_left_out_stays_out_when_another_calls_it():
    assert count_in(DUMP) == 12008 + 1000


def test_a_name_that_only_contains_one_of_theirs_is_counted():
    assert (
        count_in(DUMP.replace(b"=realloc", b"=grow").replace(b"=malloc", b"=malloc_like")) == 202875
    )


def test_no_part_of_a_dump_is_taken_for_the_whole():
    for size in range(len(DUMP)):
        with pytest.raises(MissingCount):
            count_in(DUMP[:size])


def test_each_dump_is_counted_once(tmp_path):
    for name in ("dump.1-01", "dump.2-01"):
        (tmp_path / name).write_bytes(DUMP)
    assert take_count(tmp_path) == 2 * 13008
    with pytest.raises(MissingCount):
        take_count(tmp_path)
