"""Names and values mean the same to a session, a sweep and the command."""

import onnx
import pytest

from cyclecheck import Config, InputError, Model, Session, Sweep, workloads
from cyclecheck.sources.setup import Setup
from tests.workloads.models import FLOAT, encoder, model_of, node


def rows_of(shape):
    return model_of([node("Relu", ["x"], ["y"])], {"x": (FLOAT, shape)})


def subject_of(kind, *arguments, **keywords):
    with kind(*arguments, device="host", **keywords) as measurement:
        return measurement.sampler.subject


def test_a_keyword_may_name_a_dimension_of_a_model_or_of_a_file(tmp_path):
    path = tmp_path / "encoder.onnx"
    onnx.save(encoder(), path)
    swept = subject_of(Sweep, path, batch=2, tokens=[4, 8, 16])
    assert swept == subject_of(Sweep, Model(path, shapes={"batch": 2}), tokens=[4, 8, 16])
    assert (swept.arguments, swept.items_per_batch) == ({"shapes": {"batch": [2]}}, (2,))
    assert swept.key("sweep encoder.onnx", "outer") == "7811650686bae9a6"  # as released


@pytest.mark.parametrize(
    ("workload", "keywords", "items"),
    [
        (Model(rows_of(["N", 4])), {"N": 64}, (64,)),
        (Model(rows_of(["N", 4]), shapes={"x": (64, 4)}), {}, (64,)),
        (lambda n: Model(rows_of(["N", 4]), shapes={"N": n}), {"n": 64}, (64,)),
        (Model(rows_of(["tokens", "batch"]), shapes={"x": (8, 2)}), {}, (2,)),
        (Model(rows_of(["N", 4])), {"N": 64, "items_per_batch": 5}, (5,)),
        (Model(rows_of([64, 4])), {}, ()),
    ],
)
def test_a_batch_has_the_same_items_however_its_size_is_given(workload, keywords, items):
    assert subject_of(Session, workload, **keywords).items_per_batch == items


def test_a_dotted_name_sets_one_entry_of_a_table():
    base = Setup(workloads.matmul, Config(compute={"partials_type": "half"}))
    setup = base.given({"size": 8, "compute.available_memory_proportion": 0.2})
    assert setup.config.compute == {"partials_type": "half", "available_memory_proportion": 0.2}
    assert setup.subject(None, "compute.available_memory_proportion").config == {
        "compute": {"partials_type": "half"}
    }


def test_a_sweep_raises_what_a_point_raised_and_names_the_point():
    def picky(builder, size):
        if size == 600:
            raise ValueError("too long")
        return workloads.matmul(builder, size)

    with pytest.raises(ValueError, match="With size=600: too long"):
        Sweep(picky, size=[4, 8, 600], device="host")


def test_a_misspelt_dimension_is_no_fault_of_a_point():
    with pytest.raises(InputError, match=r"^token is not a Config field.*\['batch', 'tokens'\]"):
        Sweep(Model(encoder()), token=[4, 8, 16], device="host")
