"""From the flag to the pages, on the doubles, whose made-up counts are exact."""

import csv
from xml.etree import ElementTree

import pytest

from cyclecheck.profilers.ipu import owner_of

pytestmark = pytest.mark.usefixtures("no_plots")

MODEL = """
    import os

    def encoder(builder):
        x = builder.addInputTensor("FLOAT", [256, 256])
        for scope in os.environ["SCOPES"].split():
            with builder.nameScope(scope):
                x = builder.aiOnnx.sin([x])
        return x

    def test_encoder(cycle_sweep):
        config = Config(synthetic_data="zeros")
        cycle_sweep(encoder, config, batches_per_step=[1, 2, 4]).assert_linear()
"""


def measure(project, scopes, *options):
    project.write_tests(MODEL)
    project.env["SCOPES"] = scopes
    return project.pytest("--cycle-baseline=last", *options)


def test_a_regression_names_its_operator_everywhere(ipu_project):
    measure(ipu_project, "a b c d", "--cycle-profile").assert_outcomes(passed=1)
    failed = measure(ipu_project, "a =<i>x b c d", "--cycle-profile", "--junitxml=junit.xml")
    message = [
        "encoder regressed: 7.64k to 9.52k ipu-cycles per batch at batches_per_step=4, +24.6%",
        "  +1.88k   =<i>x/Sin   new",
        "  the rest is unchanged",
    ]
    failed.stdout.fnmatch_lines([*message, "profile of test_encoder*", "*1.88k*470 of it in exch*"])
    failure = ElementTree.parse(ipu_project.path / "junit.xml").find(".//failure")
    assert failure.get("message").splitlines()[:-1] == message

    old, new = ipu_project.runs()
    page = (new.folder / "index.html").read_text(encoding="utf-8")
    assert "=&lt;i&gt;x/Sin" in page
    assert "<i>x" not in page
    assert page.count('class="bar rose"') == 1
    with (new.folder / "profile.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["name"] == "'=<i>x/Sin")
    assert (row["count"], row["compute"], row["exchange"]) == ("1880", "1410", "470")
    assert row["bytes"] == str(2 * 4 * 256 * 256)
    assert ":batches_per_step=4;=<i>x;Sin 1880\n" in (new.folder / "profile.folded").read_text()

    ipu_project.cyclecheck("accept", old.folder.name, "--to", "baseline.json")
    compared = ipu_project.cyclecheck("compare", "baseline.json", "last")
    compared.stdout.fnmatch_lines(["regressed  +24.6% *7.64k to 9.52k * =<i>x/Sin new"])
    ipu_project.cyclecheck("report", "reports")
    for name in ("summary.md", "index.html"):
        text = (ipu_project.path / "reports" / name).read_text(encoding="utf-8")
        assert text.count("&lt;i&gt;x/Sin") == 1


def test_a_profile_leaves_the_gated_series_as_it_is(ipu_project):
    measure(ipu_project, "a b")
    assert not any(event["engine_options"] for event in ipu_project.events("compile"))
    measure(ipu_project, "a b", "--cycle-profile").assert_outcomes(passed=1)
    (plain,), (profiled,) = (run.results for run in ipu_project.runs())
    assert (profiled.key, profiled.rounds) == (plain.key, plain.rounds)
    assert profiled.gate.finding.cause.graph == "identical"
    assert [profile.point for profile in profiled.profiles] == [1, 4]
    failed = measure(ipu_project, "a b c")
    failed.stdout.fnmatch_lines(["  c/Sin   new", "*--cycle-profile*"])


@pytest.mark.parametrize(
    ("pva", "reason"),
    [("raise ImportError('absent')", "pva did not load (absent)*"), ("", "*AttributeError*")],
)
def test_without_a_working_pva_the_verdict_stands(ipu_project, pva, reason):
    ipu_project.write("pva.py", pva)
    result = measure(ipu_project, "a", "--cycle-profile", "--cycle-strict", "--cycle-baseline=")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([f"test_encoder has no profile: {reason}"])


MODULE = """
    import poptorch, torch
    from torch import nn
    from cyclecheck import TorchModel

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Sequential(nn.Linear(64, 64)) for _ in range(2))
            self.heads = nn.ModuleDict({"cs_a": nn.Linear(64, 64)})

        def forward(self, x):
            with poptorch.NameScope("mine"):
                for layer in self.layers:
                    x = layer(x)
            return self.heads["cs_a"](x).sin()

    def net(trained=False):
        module = Net()
        optimizer = torch.optim.SGD(module.parameters(), 0.1) if trained else None
        return TorchModel(module, torch.ones(4, 64), optimizer)

    def hooks(model):
        return [m for m in model.module.modules() if m._forward_hooks or m._forward_pre_hooks]
"""


def test_each_submodule_has_its_own_cycles(ipu_project):
    pytest.importorskip("torch")
    tests = """
    @pytest.mark.parametrize("trained", [False, True])
    def test_module(cycle_session, trained):
        model = net(trained)
        session = cycle_session(model)
        before = session.run()
        counts = session.profile().set_index("name")["count"]
        working = ["Net", "layers/0/0", "layers/1/0", "heads/cs_a"]
        assert set(counts[counts > 0].index) == {*working, "(unattributed)"}
        assert counts[working].nunique() == 1
        assert (hooks(model), session.run()) == ([], before)
    """
    ipu_project.write_tests(MODULE + tests)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=2)


def test_a_module_that_fits_only_when_outlined_says_so(ipu_project):
    pytest.importorskip("torch")
    tests = """
    from cyclecheck.errors import DeviceError

    def test_module(cycle_session, monkeypatch):
        def too_large(*arguments):
            raise poptorch.Error("Out of memory on tile 0")

        model = net()
        session = cycle_session(model)
        before = session.run()
        monkeypatch.setattr(poptorch.PoplarExecutor, "compile", too_large)
        with pytest.raises(DeviceError, match="without outlining.*on tile 0"):
            session.profile()
        assert (hooks(model), session.run()) == ([], before)
    """
    ipu_project.write_tests(MODULE + tests)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)


def test_a_graph_that_fits_only_when_outlined_keeps_its_verdict(ipu_project):
    conftest = """
        import popart

        prepare = popart.InferenceSession.prepareDevice

        def prepare_if_outlined(session, loadEngine):
            if not session._options.enableOutlining:
                raise popart.OutOfMemoryException("Out of memory on tile 0")
            prepare(session, loadEngine)

        popart.InferenceSession.prepareDevice = prepare_if_outlined
    """
    ipu_project.write("conftest.py", conftest)
    result = measure(ipu_project, "a", "--cycle-profile", "--cycle-strict", "--cycle-baseline=")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["test_encoder has no profile: *without outlining*on tile 0*"])


def test_a_training_graph_has_a_profile(ipu_project):
    ipu_project.write_tests("""
        from cyclecheck import Training

        def test_training(cycle_session, cycle_device):
            def loss(builder):
                return builder.aiOnnx.reducesum([workloads.matmul(builder)], keepdims=0)

            training = Training(loss, cycle_device.popart.ConstSGD(0.1))
            assert cycle_session(training).profile().name[0] == "MatMul"
    """)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)


def test_the_profile_is_of_the_graph_that_is_gated(ipu_project):
    ipu_project.write_tests("""
        import numpy as np

        def weights_first(builder):
            x = builder.addInputTensor("FLOAT", [256, 256])
            a, b = (builder.addInitializedInputTensor(np.eye(256, dtype="f")) for _ in "ab")
            return builder.aiOnnx.matmul([x, builder.aiOnnx.matmul([a, b])])

        def test_graph(cycle_session):
            session = cycle_session(weights_first, synthetic_data="zeros")
            counts = session.profile().set_index("name")["count"]
            assert counts.sum() == session.run()["outer"]
            assert counts["MatMul"] == counts["MatMul#2"]
    """)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)


def test_a_body_belongs_to_the_node_around_it(ipu_project):
    ipu_project.write_tests("""
        def nested(builder):
            x, flag = builder.addInputTensor("FLOAT", [4]), builder.addInputTensor("BOOL", [])
            callee = builder.createSubgraphBuilder()
            callee.setGraphName("shared")
            callee.addOutputTensor(callee.aiOnnx.sin([callee.addInputTensor("FLOAT", [4])]))
            for _ in range(2):
                (x,) = builder.aiGraphcore.call([x], 1, callee)
            then, otherwise = builder.createSubgraphBuilder(), builder.createSubgraphBuilder()
            then.addOutputTensor(then.aiGraphcore.call([x], 1, callee)[0])
            otherwise.addOutputTensor(otherwise.aiOnnx.cos([x]))
            return builder.aiOnnx.logical_if([flag], 1, else_branch=otherwise, then_branch=then)

        def test_graph(cycle_session):
            session = cycle_session(nested, synthetic_data="zeros")
            counts = session.profile().set_index("name")["count"]
            assert counts["(unattributed)"] == 500  # what the double charges a step
            assert counts["Call"] == counts["Call#2"] < counts["If"]
    """)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("program", "index"),
    [
        ("cs7_cyclecheck_op12:MatMulOp_RhsReshape/104/work", 12),
        ("cyclecheck_op0/mine/2/cyclecheck_op3/MatMul/104/work", 3),
        ("cyclecheck_op0/Slice/104/cyclecheck_op0/cyclecheck_op3/MatMul:0_slice", 0),
        ("104/cyclecheck_op3/MatMul:0", None),
    ],
)
def test_a_program_belongs_to_the_innermost_mark_in_its_ops_name(program, index):
    assert owner_of(program) == index
