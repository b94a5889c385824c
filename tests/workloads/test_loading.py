import gzip
from types import ModuleType

import onnx
import pytest

from cyclecheck import InputError, Model, host
from cyclecheck.weights import Weights
from cyclecheck.workloads import loading
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.loading import load_outline, whole_model
from tests.workloads.models import FLOAT, encoder, model_of, node


def load_model(source):
    weights = Weights()
    return whole_model(load_outline(source, weights))


def sine(opset=11):
    return model_of([node("Sin", ["x"], ["y"])], {"x": (FLOAT, [2])}, opset=opset)


@pytest.fixture
def split(tmp_path):
    """A model whose weights are in a file of their own."""
    path = tmp_path / "model.onnx"
    onnx.save(encoder(), str(path), save_as_external_data=True, location="weights.bin")
    return path


def test_external_weights_are_found_beside_the_model_and_brought_inside(split):
    assert split.stat().st_size < 1000
    weights = load_model(split).graph.initializer
    assert [w.raw_data for w in weights] == [w.raw_data for w in encoder().graph.initializer]
    assert not any(map(onnx.external_data_helper.uses_external_data, weights))


def test_missing_or_short_weights_are_named(split):
    weights = split.with_name("weights.bin")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"weights\.bin is cut short"):
        load_model(split)
    weights.unlink()
    with pytest.raises(InputError, match=r"weights\.bin is missing"):
        load_model(split)


def test_a_model_too_large_for_a_session_is_refused(split, monkeypatch):
    monkeypatch.setattr(loading, "LARGEST_MODEL", 20_000)
    with pytest.raises(InputError, match="up to 2 GiB"):
        load_model(split)


def test_a_file_cut_at_any_byte_is_called_cut_short():
    whole = sine().SerializeToString()
    for size in range(1, len(whole)):
        with pytest.raises(InputError, match="cut short"):
            load_model(whole[:size])


def test_a_name_that_is_not_text_is_damage():
    with pytest.raises(InputError, match="damaged"):
        load_model(sine().SerializeToString().replace(b"Sin", b"S\xffn"))


def test_an_output_that_is_not_a_tensor_is_refused():
    model = sine()
    model.graph.output[0].type.sequence_type.SetInParent()
    with pytest.raises(InputError, match="'y' is not a tensor"):
        build_graph(Model(model), host)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"<!doctype html>", "web page"),
        (b"PK\x03\x04\x00\x00", "PyTorch checkpoint"),
        (gzip.compress(b"model", mtime=0), "gzip"),
        (b"x,y\n1,2\n", "not an ONNX model"),
        (b"\x10\x01", "not an ONNX model"),  # some other protobuf message
    ],
)
def test_another_kind_of_file_gets_one_line_with_its_cause(tmp_path, content, cause):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(InputError, match=rf"^\S*model\.onnx is .*{cause}.*\Z"):
        load_model(tmp_path / "model.onnx")


def test_the_content_decides_how_a_file_is_read_and_not_its_name(tmp_path):
    (tmp_path / "model.json").write_bytes(sine().SerializeToString())
    assert load_model(tmp_path / "model.json") == sine()


def test_an_opset_past_11_is_a_warning_on_the_host_and_refused_on_an_ipu():
    with pytest.warns(UserWarning, match="an IPU would refuse this model: it has opset 12"):
        (note,) = build_graph(Model(sine(12)), host).notes
    assert "opset 12" in note
    with pytest.raises(InputError, match=r"has opset 12.*with opset 11"):
        build_graph(Model(sine(12)), ModuleType("popart"))
    assert build_graph(Model(sine(11)), ModuleType("popart")).notes == ()
