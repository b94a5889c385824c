"""From the flag to the pages, on the doubles, whose made-up counts are exact."""

import csv
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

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
    assert "=<i>x;Sin 1880" in (new.folder / "profile.folded").read_text().splitlines()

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
    assert [profile.point for profile in profiled.profiles] == [4]  # as each would be the same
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


TRAINING = """
    import os
    import numpy as np
    from cyclecheck import Training

    def net(builder, stages=2):
        ops, weight = builder.aiOnnx, builder.addInitializedInputTensor
        x = builder.addInputTensor("FLOAT", [1, 4, 32, 32])
        with builder.virtualGraph(0), builder.nameScope("stem"):
            x = ops.conv([x, weight(np.ones((4, 4, 1, 1), "f")), weight(np.ones(4, "f"))])
        with builder.virtualGraph(stages - 1), builder.nameScope("head"):
            if "MORE" in os.environ:
                x = ops.sin([x])
            return ops.reducesum([ops.mul([x, ops.cos([x])])], keepdims=0)

    @pytest.fixture
    def training(cycle_device):
        return Training(net, cycle_device.popart.ConstSGD(0.1))

    CONFIG = Config(batches_per_step=30, synthetic_data="zeros", pipelining=True, replicas=2)
"""
KINDS = [
    "(sums of gradients)",
    "(optimizer)",
    "(exchange between replicas)",
    "(copies between IPUs)",
    "(pipeline stashes)",
]


def test_poparts_own_ops_have_rows_which_are_no_edit_of_the_graph(ipu_project):
    tests = """
    def test_net(cycle_session, training):
        session = cycle_session(training, CONFIG)
        session.run()
        if "PROFILE" in os.environ:
            for by in ("operator", "type", "scope"):
                counts = session.profile(by).set_index("name")["count"]
                assert counts["(optimizer)"] == 2 * 48  # what the double charges each weight
    """
    ipu_project.write_tests(TRAINING + tests)
    ipu_project.env["PROFILE"] = "1"
    ipu_project.pytest().assert_outcomes(passed=1)
    ipu_project.cyclecheck("accept", "last", "--to", "new.json")
    stored = json.loads((ipu_project.path / "new.json").read_text())
    (entry,) = stored["baseline"]
    assert [row[0] for row in entry["inventory"] if not row[1]] == KINDS

    # As the last release wrote it: those cycles were unattributed, and the step was the user's.
    del entry["profiled_step"]
    entry["profiled_batch"] -= 150
    entry["inventory"] = [row for row in entry["inventory"] if row[1]]
    ipu_project.write("released.json", json.dumps(stored))
    ipu_project.env["MORE"] = "1"
    gated = ipu_project.pytest("--cycle-baseline=released.json")
    gated.stdout.fnmatch_lines(
        ["  +633   head/Sin   new", "  the rest is unchanged"], consecutive=True
    )
    gated.stdout.fnmatch_lines(["profile of test_net, * per batch, in a step of 3"])
    page = (ipu_project.runs()[-1].folder / "index.html").read_text(encoding="utf-8")
    assert all(kind in page for kind in KINDS)
    assert (page.count('"edit">new<'), page.count('class="bar fell"')) == (1, 0)

    del ipu_project.env["PROFILE"]
    unprofiled = ipu_project.pytest("--cycle-baseline=new.json")
    unprofiled.stdout.fnmatch_lines(["  head/Sin   new", "*--cycle-profile*"])
    unprofiled.stdout.no_fnmatch_line("*removed*")


def test_a_graph_is_profiled_in_its_shortest_step(ipu_project):
    tests = """
    def step(session):
        session.profile()
        return session.results()[0].profiles[0].step

    @pytest.mark.parametrize(
        ("settings", "batches"),
        [
            ({}, 1),
            ({"replicas": 2, "output_mode": "every_n", "output_every": 100}, 1),
            ({"io_tiles": 32, "overlap_io": True}, 3),
            ({"pipelining": True, "ipus": 4}, 4),
        ],
    )
    def test_inference(cycle_session, settings, batches):
        session = cycle_session(workloads.sin_chain, size=2, batches_per_step=300, **settings)
        assert step(session) == batches

    def test_accumulation_stays(cycle_session, training):
        assert step(cycle_session(training, CONFIG, gradient_accumulation=8)) == 8

    def test_a_bias_is_its_convolutions(cycle_session):
        session = cycle_session(net, stages=1, synthetic_data="zeros")
        counts = session.profile().set_index("name")["count"]
        assert counts["stem/Conv"] == counts["head/Cos"] + 30  # what the double charges a bias
    """
    ipu_project.write_tests(TRAINING + tests)
    ipu_project.pytest().assert_outcomes(passed=6)
    assert len(ipu_project.events("compile")) == 2 * 6


def test_a_comparison_of_overlapping_batches_agrees_with_their_sessions(ipu_project):
    ipu_project.write_tests("""
        @pytest.mark.parametrize("how", [{"pipelining": True}, {"io_tiles": 32}])
        def test_change(cycle_session, how):
            config = Config(batches_per_step=20, synthetic_data="zeros")
            old = cycle_session(workloads.sin_chain, config, depth=2, stages=2)
            new = cycle_session(workloads.sin_chain, config, depth=4, stages=2, **how)
            rise = (new.run()["outer"] - old.run()["outer"]) / 20
            assert new.profile(against=old).attrs["change"] == pytest.approx(rise, abs=1)
    """)
    ipu_project.pytest().assert_outcomes(passed=2)


def test_a_failure_on_the_host_costs_only_the_work(ipu_project):
    ipu_project.write_tests("""
        def test_chain(cycle_session, monkeypatch):
            def fail(*arguments):
                raise MemoryError

            monkeypatch.setattr("cyclecheck.profilers.graph_work.operators_with_work", fail)
            sine = cycle_session(workloads.sin_chain, depth=1).profile().iloc[:1]
            assert sine["count"].gt(0).all() and sine["bytes"].isna().all()
    """)
    ipu_project.pytest().assert_outcomes(passed=1)


def test_stages_and_weights_need_no_host_runtime():
    """The doubles load it themselves, so a run on them could not tell."""
    program = (
        "import sys; sys.modules['onnxruntime'] = None;"
        "from cyclecheck.workloads import placement, weight_inventory;"
        "from cyclecheck.profilers import profiler"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_two_graphs_take_turns_beside_their_own_sessions(project):
    project.enable_sdk(ipus=2).write_tests(
        TRAINING
        + """
    def test_turns(cycle_session, training):
        wide, narrow = cycle_session(net, stages=2), cycle_session(training, stages=1)
        before = wide.run(), narrow.run()
        moves = wide.profile(against=narrow).set_index("name")
        alone = wide.profile().set_index("name")["count"]
        assert moves["count"][alone.index].equals(alone)
        assert moves.change["(copies between IPUs)"] == alone["(copies between IPUs)"]
        assert moves.change["(optimizer)"] == -2 * 48
        assert (wide.run(), narrow.run()) == before
    """
    )
    project.pytest().assert_outcomes(passed=1)
    assert len(project.events("compile")) == 5
    assert len(project.events("attach")) == len(project.events("detach"))
