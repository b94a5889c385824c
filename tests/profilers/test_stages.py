"""Stages that are read from a model, and cuts of real graphs. No test rests on a host's count."""

import json

import numpy as np
import onnx
import pytest
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info
from onnx.numpy_helper import from_array

from cyclecheck import Config, Model, Session, host, workloads
from cyclecheck.cli.main import main
from cyclecheck.profilers import rounds
from cyclecheck.profilers.files import ModelFile
from cyclecheck.results.cut import propose
from cyclecheck.results.inventory import rows_of
from cyclecheck.results.profile import Profile
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.inventory import operators_of
from cyclecheck.workloads.links import links_of

SQUARE = np.eye(8, dtype=np.float32)


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "_MOST", 3)


def round_trip(builder):
    x = builder.addInputTensor("FLOAT", [256, 256])
    for stage, (ipu, depth) in enumerate([(0, 2), (1, 3), (0, 2)]):
        with builder.virtualGraph(ipu), builder.pipelineStage(stage):
            for _ in range(depth):
                x = builder.aiOnnx.sin([x])
    return x


def model(nodes, weights=()):
    x, y = (make_tensor_value_info(name, onnx.TensorProto.FLOAT, [8, 8]) for name in "xy")
    graph = make_graph(nodes, "g", [x], [y], [from_array(SQUARE, name) for name in weights])
    return make_model(graph, opset_imports=[make_opsetid("", 11)], ir_version=6).SerializeToString()


def node(kind, inputs, output, **attributes):
    return make_node(kind, inputs.split(), [output], output, **attributes)


def cut_of(proto, stages):
    """With the weights' makers left in, and a count of 100 for each MatMul."""
    graph = build_graph(Model(proto), host, training=True)
    rows = [row._replace(cost=100 if row.type == "MatMul" else 0) for row in operators_of(graph)]
    cut = propose(Profile.of(0, rows), links_of(graph), dict.fromkeys("xabcy", 256), stages)
    return [stage.record() for stage in cut.stages]


def test_a_profile_has_stages_and_an_inventory_has_none():
    with Session(round_trip, device="host") as session:
        table, (result,) = session.profile("stage").set_index("name"), session.results()
    rows = result.profiles[0].rows()[:-1]
    assert [(row.stage, row.ipu) for row in rows] == [*[(0, 0)] * 2, *[(1, 1)] * 3, *[(2, 0)] * 2]
    assert table["count"]["stage 1"] == sum(row.cost for row in rows[2:5])
    assert table.stage["stage 2"] == 2
    assert {len(row) for row in rows_of(result.origin.inventory)} == {3}


@pytest.mark.parametrize(
    ("mode", "names"), [(None, {"stage 0", "stage 1"}), ("off", {"(no stage)"})]
)
def test_virtual_graphs_are_stages_unless_they_are_ignored(mode, names):
    config = Config(virtual_graphs=mode)
    with Session(workloads.sin_chain, config, device="host", depth=2, stages=2) as session:
        assert set(session.profile("stage").name) == {*names, "(unattributed)"}


def test_a_tied_weight_is_on_both_stages_and_a_skip_crosses_every_cut():
    nodes = [
        node("MatMul", "x tied", "a"),
        node("MatMul", "a own", "b"),
        node("MatMul", "b tied", "c"),
        node("Sum", "c a tied", "y"),
    ]
    stages = cut_of(model(nodes, ["tied", "own"]), 3)
    assert [stage["weight_bytes"] for stage in stages] == [SQUARE.nbytes] * 3
    sent = [[(each["name"], each["source"]) for each in stage["sends"]] for stage in stages]
    assert sent == [[("a", 0)], [("a", 0), ("b", 1)], []]


def test_what_makes_a_weight_or_a_shape_goes_with_its_reader():
    nodes = [
        node("Neg", "w1", "late"),
        node("Shape", "x", "shape"),
        node("Neg", "w0", "early"),
        node("Expand", "late shape", "later"),
        node("MatMul", "x early", "a"),
        node("MatMul", "a later", "y"),
    ]
    one, two = cut_of(model(nodes, ["w0", "w1"]), 2)
    assert [each["name"] for each in two["operators"]] == ["late", "shape", "later", "y"]
    assert (two["first"], one["weight_bytes"], two["weight_bytes"]) == ("y", 256, 256)
    assert one["sends"] == [{"name": "a", "bytes": 256, "source": 0}]


def test_a_body_has_its_own_weights_and_reads_from_around_it():
    def branch(name):
        output = make_tensor_value_info(name, onnx.TensorProto.FLOAT, [8, 8])
        nodes = [node("Sum", "a b inner outer", name)]
        return make_graph(nodes, name, [], [output], [from_array(SQUARE, "inner")])

    nodes = [
        node("Constant", "", "flag", value=from_array(np.array(True))),
        node("MatMul", "x x", "a"),
        node("MatMul", "a a", "b"),
        node("If", "flag", "y", then_branch=branch("t"), else_branch=branch("e")),
    ]
    _, middle, last = cut_of(model(nodes, ["outer"]), 3)
    assert [each["name"] for each in middle["sends"]] == ["a", "b"]
    assert last["weight_bytes"] == 2 * SQUARE.nbytes + 1


def test_a_model_that_is_placed_as_proposed_has_those_stages(tmp_path, capsys):
    def profile(path, *options):
        assert main(["profile", str(path), "--cycle-device=host", *options]) == 0
        return capsys.readouterr().out

    builder = host.Builder()
    builder.addOutputTensor(workloads.encoder(builder, layers=1))
    builder.saveModelProto(str(tmp_path / "plain.onnx"))
    proposal = json.loads(profile(tmp_path / "plain.onnx", "--stages=3", "--json"))
    counts = {each["name"]: each["count"] for each in proposal["operators"]}
    builder, proposed = host.Builder(str(tmp_path / "plain.onnx")), {"(unattributed)": None}
    for number, stage in enumerate(proposal["stages"]):
        assert stage["first"] == stage["operators"][0]["name"]
        assert stage["count"] == sum(counts[each["name"]] for each in stage["operators"])
        assert all(each["bytes"] > 0 for each in stage["sends"])
        for operator in stage["operators"]:
            builder.virtualGraph(set(operator["outputs"]), number)
            proposed[operator["name"]] = number
    builder.saveModelProto(str(tmp_path / "placed.onnx"))
    operators = json.loads(profile(tmp_path / "placed.onnx", "--json"))["operators"]
    assert {each["name"]: each["stage"] for each in operators} == proposed
    text = profile(tmp_path / "placed.onnx", "--stages=2")
    assert "Without pipelining, the stages run in turn." in text
    assert "A proposed cut, from this profile of the host CPU's counts." in text


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--stages=0"], "Give 1 or more"),
        (["--stages=-2"], "Give 1 or more"),
        (["--stages=2", "--against=other.onnx"], "not allowed with"),
    ],
)
def test_bad_options_are_refused(options, said, capsys):
    with pytest.raises(SystemExit):
        main(["profile", "model.onnx", *options])
    assert said in capsys.readouterr().err


def test_too_many_stages_are_refused_before_any_count(tmp_path, capsys, monkeypatch):
    monkeypatch.delattr(ModelFile, "profile")
    (tmp_path / "m.onnx").write_bytes(model([node("Sin", "x", "y")]))
    assert main(["profile", str(tmp_path / "m.onnx"), "--stages=2", "--cycle-device=host"]) == 2
    assert "Ask for 1 or fewer" in capsys.readouterr().err


@pytest.mark.usefixtures("no_plots")
def test_a_run_and_its_page_say_what_holds_the_pipeline_up(ipu_project):
    ipu_project.write_tests(
        """
    from cyclecheck import workloads

    def test_chain(cycle_session):
        config = Config(pipelining=True, batches_per_step=4)
        cycle_session(workloads.sin_chain, config, depth=3, stages=2).run()
    """
    )
    result = ipu_project.pytest("--cycle-profile")
    said = "Stage 0 holds the pipeline up: the busiest IPU is 33% above the mean."
    result.stdout.fnmatch_lines(["by stage: * in stage 0, * in stage 1, * in no one stage", said])
    (run,) = ipu_project.runs()
    page = (run.folder / "index.html").read_text(encoding="utf-8")
    assert said in page
    assert page.count(">busiest IPU<") == 1


def test_a_submodule_is_in_the_block_in_which_it_is_called(ipu_project):
    pytest.importorskip("torch")
    ipu_project.write_tests(
        """
    import poptorch, torch
    from cyclecheck import Session, TorchModel

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.last, self.middle, self.first = (torch.nn.Linear(8, 8) for _ in range(3))
            begin = poptorch.Block(ipu_id=1).__enter__  # as BeginBlock does
            self.middle.register_forward_pre_hook(lambda *_: begin())

        def forward(self, x):
            with poptorch.Block(ipu_id=0):
                x = self.first(x)
            return self.last(self.middle(x))

    def stages(device, trained=False):
        net = Net()
        optimizer = torch.optim.SGD(net.parameters(), 0.1) if trained else None
        with Session(TorchModel(net, torch.ones(4, 8), optimizer), device=device) as session:
            return dict(session.profile().set_index("name").stage.dropna())

    @pytest.mark.parametrize("how", [("ipu", False), ("ipu", True), ("host", False)])
    def test_blocks(how):
        assert stages(*how) == {"first": 0, "middle": 1, "last": 1}
        assert poptorch.Block._stages_manager is None

    def test_a_stand_in_for_poptorch_costs_only_the_stages(monkeypatch):
        monkeypatch.setattr(poptorch, "Block", lambda ipu_id: torch.no_grad())
        assert stages("host") == {}
    """
    )
    ipu_project.pytest().assert_outcomes(passed=4)
