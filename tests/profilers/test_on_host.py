"""Profiles that are really measured. Their margins are wide, as the clock is noisy."""

import json

import numpy as np
import onnx
import pytest
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

from cyclecheck import InputError, Session, Sweep, TorchModel, host, workloads
from cyclecheck.cli.main import main
from cyclecheck.profilers import rounds, together
from cyclecheck.results.inventory import paired, unpack


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "_MOST", 10)
    monkeypatch.setattr(together, "_MOST_ROUNDS", 8)


def layers(builder, products=1):
    x = builder.addInputTensor("FLOAT", [256, 256])
    weights = builder.addInitializedInputTensor(np.eye(256, dtype=np.float32))
    for layer in range(products):
        with builder.nameScope(f"net/layer{layer}"):
            x = builder.aiOnnx.relu([builder.aiOnnx.matmul([x, weights])])
    builder.addOutputTensor(x)
    return x


def saved(path, **keywords):
    layers(builder := host.Builder(), **keywords)
    builder.saveModelProto(str(path))
    return str(path)


def test_a_profile_has_the_inventorys_operators_and_adds_up():
    with Session(layers, device="host") as session:
        table, (result,) = session.profile(), session.results()
        assert list(session.profile("scope").name) == ["net", "net/layer0", "(unattributed)"]
        assert session.profile("type").name[0] == "MatMul"
        with pytest.raises(InputError, match="operator, type, scope"):
            session.profile("layer")
    assert list(table.columns) == [
        "name",
        "type",
        "count",
        "share",
        "multiply_adds",
        "bytes",
        "stage",
    ]
    assert list(table.name) == ["net/layer0/MatMul", "net/layer0/Relu", "(unattributed)"]
    assert [each[:3] for each in unpack(result.origin.inventory)] == [
        ("net/layer0/MatMul", "MatMul", "256x256, 256x256 -> 256x256"),
        ("net/layer0/Relu", "Relu", "256x256 -> 256x256"),
    ]
    assert table["count"].sum() == result.profiles[0].total
    assert table.share[0] > 0.5
    np.testing.assert_array_equal(table.multiply_adds, [256**3, np.nan, np.nan])
    np.testing.assert_array_equal(table.bytes, [3 * 4 * 256**2, 2 * 4 * 256**2, np.nan])
    assert set(table.dtypes[["multiply_adds", "bytes", "stage"]]) == {np.dtype(float)}


def test_one_of_graphcores_operators_is_one_row():
    def gelu(builder):
        return builder.aiGraphcore.gelu([builder.addInputTensor("FLOAT", [256, 256])])

    with Session(gelu, device="host") as session:
        table = session.profile()
        assert unpack(session.results()[0].origin.inventory)[0].shapes == "256x256 -> 256x256"
    assert list(table.name) == ["Gelu", "(unattributed)"]
    assert table.share[0] > 0.3


@pytest.mark.filterwarnings("ignore:an IPU would refuse")  # bfloat16 came with opset 13
@pytest.mark.parametrize(
    ("maker", "reader"),
    [
        (("SplitToSequence", {}), ("ConcatFromSequence", {"axis": 0})),
        (("Cast", {"to": onnx.TensorProto.STRING}), ("Cast", {"to": onnx.TensorProto.FLOAT})),
        (("Cast", {"to": onnx.TensorProto.BFLOAT16}), ("Cast", {"to": onnx.TensorProto.FLOAT})),
    ],
)
def test_an_operator_that_cannot_be_fed_is_left_unattributed(tmp_path, maker, reader):
    x, y = (make_tensor_value_info(name, onnx.TensorProto.FLOAT, [128, 128]) for name in "xy")
    nodes = [
        make_node(maker[0], ["x"], ["s"], "maker", **maker[1]),
        make_node(reader[0], ["s"], ["y"], "reader", **reader[1]),
    ]
    graph = make_graph(nodes, "g", [x], [y])
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 13)], ir_version=6), tmp_path / "m")
    with Session(tmp_path / "m", device="host") as session:
        counts = session.profile().set_index("name")["count"]
    assert counts["reader"] == 0 < counts["maker"]


def test_a_module_is_profiled_by_submodule_and_left_as_it_was():
    torch = pytest.importorskip("torch")
    block = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.Identity())
    module = torch.nn.Sequential(block, torch.nn.Linear(512, 2))
    with Session(TorchModel(module, torch.ones(128, 512)), device="host") as session:
        table = session.profile().set_index("name")
    assert set(table.index) == {"Sequential", "0", "0/0", "0/1", "1", "(unattributed)"}
    assert table.type["0/0"] == "Linear"
    assert table.multiply_adds.dropna().to_dict() == {"0/0": 128 * 512 * 512, "1": 128 * 512 * 2}
    assert table["count"]["0/0"] > 3 * table["count"][["Sequential", "0", "1"]].sum() > 0
    assert not any("forward" in vars(each) for each in module.modules())


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_the_layers_of_a_scripted_module_are_left_out_but_are_no_edit():
    torch = pytest.importorskip("torch")
    scripted = torch.jit.script(torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU()))
    module = torch.nn.Sequential(scripted, torch.nn.Tanh())
    with Session(TorchModel(module, torch.ones(4, 8)), device="host") as session:
        table, (result,) = session.profile(), session.results()
    assert set(table.name) == {"Sequential", "0", "1", "(unattributed)"}
    pairs = paired(unpack(result.origin.inventory), unpack(result.profiles[0].table))
    assert not any(pair.change for pair in pairs)


def test_the_encoders_failed_linear_claim_names_its_attention():
    points = {"tokens": [32, 256, 512], "layers": 1, "width": 16}
    with Sweep(workloads.encoder, device="host", **points) as sweep:
        sweep.profile()
        with pytest.raises(
            AssertionError, match=r"allows 16x.*\n +\+\S+ +encoder/layer0/attention/"
        ):
            sweep.assert_linear()


def test_a_session_is_profiled_against_another():
    with Session(layers, device="host") as old, Session(layers, device="host", products=3) as new:
        table, types = new.profile(against=old), new.profile("type", against=old)
        with pytest.raises(InputError, match="another session"):
            new.profile(against="old.onnx")
    assert list(table.columns[-2:]) == ["change", "changed"]
    assert set(table.name[:2]) == {"net/layer1/MatMul", "net/layer2/MatMul"}
    assert table.attrs["changed"]
    assert table.change.sum() == table.attrs["change"]
    assert (types.name[0], types.changed[0]) == ("MatMul", True)


def test_a_module_is_held_against_its_export(tmp_path):
    torch = pytest.importorskip("torch")
    module = torch.nn.Module()
    module.net = torch.nn.ModuleDict({"layer0": torch.nn.ReLU(), "layer1": torch.nn.Identity()})
    module.forward = lambda x: module.net.layer1(module.net.layer0(x))
    export = saved(tmp_path / "export.onnx", products=2)
    model = TorchModel(module, torch.ones(2))
    with Session(model, device="host") as eager, Session(export, device="host") as exported:
        table = exported.profile(against=eager).set_index("name")
        scopes = eager.profile("scope", against=exported).set_index("name")
    assert table.type["net/layer0"] == "ReLU"
    assert table.change["net/layer0"] > 0.8 * table["count"]["net/layer0"] > 0
    assert table.multiply_adds["net/layer0"] == 256**3
    assert scopes.change["net"] < 0
    assert scopes.changed["net"]


def test_the_command_compares_two_models(tmp_path, capsys):
    old, new = saved(tmp_path / "old.onnx"), saved(tmp_path / "new.onnx", products=2)
    assert main(["profile", new, "--against", old, "--json", "--cycle-device=host"]) == 0
    printed = json.loads(capsys.readouterr().out)
    added = next(each for each in printed["operators"] if each["name"] == "net/layer1/MatMul")
    assert added["change"] == added["count"] > 0
    assert printed["changed"] is added["changed"] is True
    assert printed["interval"][0] > 0
    assert (printed["types"][0]["name"], printed["scopes"][0]["changed"]) == ("MatMul", True)
    assert sum(each["count"] for each in printed["operators"]) == printed["total"]
    assert sum(each["change"] for each in printed["operators"]) == printed["change"]
    assert main(["profile", new, "--cycle-device=host"]) == 0
    assert "by scope: net/layer" in capsys.readouterr().out
    assert main(["profile", new, "--against", "nowhere.onnx", "--cycle-device=host"]) == 2
    assert "nowhere.onnx cannot be read" in capsys.readouterr().err


def open_ended(path, name, dimension):
    given, made = (make_tensor_value_info(n, 1, [dimension, 8]) for n in (name, "out"))
    graph = make_graph([make_node("Relu", [name], ["out"])], "g", [given], [made])
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 11)], ir_version=7), str(path))
    return str(path)


def test_each_model_takes_the_sizes_and_inputs_that_it_has(tmp_path, capsys):
    old, new = (
        open_ended(tmp_path / "old.onnx", "x", "n"),
        open_ended(tmp_path / "new.onnx", "y", "rows"),
    )
    command = ["profile", new, "--against", old, "--json", "--cycle-device=host"]
    np.savez(tmp_path / "batch.npz", x=np.ones((2, 8)))
    assert main([*command, "--shape=rows=4", f"--inputs={tmp_path / 'batch.npz'}"]) == 0
    relu = json.loads(capsys.readouterr().out)["operators"][0]
    assert (relu["graph"], relu["bytes"]) == ("reshaped", 2 * 4 * 8 * 4)
    assert main([*command, "--shape=rows=4"]) == 2
    assert f"{old}: Input 'x' has no fixed shape" in capsys.readouterr().err
    assert main([*command, "--shape=rows=4", "--shape=n=4", "--shape=typo=1"]) == 2
    assert "no input or dimension 'typo'" in capsys.readouterr().err


def test_the_command_writes_the_stacks_of_its_first_model(tmp_path, capsys):
    old, new = saved(tmp_path / "old.onnx"), saved(tmp_path / "new.onnx", products=2)
    flags = ["--folded", str(tmp_path / "stacks"), "--json", "--cycle-device=host"]
    assert main(["profile", new, "--against", old, *flags]) == 0
    counts = {row["name"]: row["count"] for row in json.loads(capsys.readouterr().out)["operators"]}
    stacks = dict(map(str.split, (tmp_path / "stacks").read_text().splitlines()))
    assert int(stacks["net;layer1;MatMul"]) == counts["net/layer1/MatMul"]


@pytest.mark.parametrize("file", ["nowhere/stacks", ".", "model.onnx"])
def test_a_file_that_cannot_take_the_stacks_is_refused_first(tmp_path, capsys, file):
    (model := tmp_path / "model.onnx").write_text("which would be refused next")
    assert main(["profile", str(model), "--folded", str(tmp_path / file)]) == 2
    assert "Give --folded another file" in capsys.readouterr().err
    assert model.read_text() == "which would be refused next"
