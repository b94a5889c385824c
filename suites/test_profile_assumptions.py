"""What a profile on an IPU takes on trust, because pva and Poplar's reports are closed.

A failure here says that cyclecheck's profiles are wrong on this SDK. No gated count rests on them.
"""

import numpy as np
import pytest

from cyclecheck import Config, TorchModel, Training, workloads

pytestmark = [pytest.mark.requires_ipu, pytest.mark.ipu_only(reason="it is a fact about pva")]

SYNTHETIC = Config(batches_per_step=20, synthetic_data="zeros")


def product_and_sine(builder):
    return builder.aiOnnx.sin([workloads.matmul(builder, size=1024)])


def two_layers(builder, stages=1):
    """A loss, of a graph in which two operators read one tensor."""
    with builder.virtualGraph(0):
        x = builder.aiOnnx.sin([workloads.matmul(builder)])
    with builder.virtualGraph(stages - 1):
        x = builder.aiOnnx.cos([x])
        x = builder.aiOnnx.mul([x, builder.aiOnnx.exp([x])])
        return builder.aiOnnx.reducesum([x], keepdims=0)


def convolution(builder, biased):
    image = builder.addInputTensor("FLOAT", [1, 16, 128, 128])
    weights = [np.ones((16, 16, 1, 1), "f"), np.ones(16, "f")][: 2 if biased else 1]
    return builder.aiOnnx.conv([image, *map(builder.addInitializedInputTensor, weights)])


@pytest.fixture
def training(cycle_device):
    return Training(two_layers, cycle_device.popart.ConstSGD(0.001))


def counts(session):
    return session.profile().set_index("name")["count"]


def test_programs_are_named_after_their_nodes(cycle_session):
    found = counts(cycle_session(product_and_sine, SYNTHETIC))
    assert min(found["MatMul"], found["Sin"]) > 0


def test_an_exchange_is_named_after_its_node(cycle_session):
    product = cycle_session(product_and_sine, SYNTHETIC).profile().set_index("name").loc["MatMul"]
    assert min(product["compute"], product["exchange"]) > 0


def test_a_run_lists_the_steps_of_every_batch(cycle_session):
    """With IO tiles, a profile has up to three batches."""
    one = counts(cycle_session(product_and_sine, SYNTHETIC, io_tiles=32, batches_per_step=1))
    three = counts(cycle_session(product_and_sine, SYNTHETIC, io_tiles=32))
    assert three["MatMul"] == pytest.approx(one["MatMul"], rel=0.05)


def test_steps_on_one_ipu_add_up_to_its_count(cycle_session):
    rest = cycle_session(product_and_sine, SYNTHETIC).profile().iloc[-1]
    assert abs(rest["share"]) < 0.2


def test_profiling_changes_a_count_by_little(cycle_session):
    session = cycle_session(product_and_sine, SYNTHETIC, batches_per_step=1)
    assert counts(session).sum() == pytest.approx(session.run()["outer"], rel=0.2)


def test_no_operator_is_charged_for_waiting_on_streamed_data(cycle_session):
    streamed = counts(cycle_session(product_and_sine, batches_per_step=20))
    synthetic = counts(cycle_session(product_and_sine, SYNTHETIC))
    for name in ("MatMul", "Sin"):
        assert streamed[name] == pytest.approx(synthetic[name], rel=0.2)
    assert streamed["(unattributed)"] > synthetic["(unattributed)"]


def test_writing_the_report_does_not_slow_a_later_run_of_streamed_data(cycle_session):
    session = cycle_session(product_and_sine)
    assert counts(session).sum() < 2 * max(session.run()["outer"] for _ in range(5))


def test_a_report_outlasts_the_turns_of_another_session(cycle_session):
    session, other = (cycle_session(product_and_sine, SYNTHETIC, name=name) for name in "ab")
    together = session.profile(against=other).set_index("name")["count"]
    assert together["MatMul"] == pytest.approx(counts(session)["MatMul"], rel=0.05)
    assert together.sum() == pytest.approx(counts(session).sum(), rel=0.05)


def test_a_convolution_has_the_cycles_of_its_bias(cycle_session):
    plain, biased = (
        counts(cycle_session(convolution, SYNTHETIC, biased=each)) for each in (False, True)
    )
    assert list(biased.index) == ["Conv", "(unattributed)"]
    assert biased["Conv"] > plain["Conv"]


def test_an_operator_has_the_cycles_of_its_gradient(cycle_session, training):
    forward = counts(cycle_session(two_layers, SYNTHETIC))
    assert counts(cycle_session(training, SYNTHETIC))["MatMul"] > 1.2 * forward["MatMul"]


def test_the_ops_that_training_adds_are_known_by_their_names(cycle_session, training):
    found = counts(cycle_session(training, SYNTHETIC, replicas=2))
    assert {"(optimizer)", "(sums of gradients)", "(exchange between replicas)"} <= set(found.index)


def test_accumulated_batches_share_the_optimizers_step(cycle_session, training):
    two, eight = (
        counts(cycle_session(training, SYNTHETIC, gradient_accumulation=each)) for each in (2, 8)
    )
    assert two["(optimizer)"] == pytest.approx(4 * eight["(optimizer)"], rel=0.1)


@pytest.mark.parametrize("pipelining", [False, True])
def test_a_copy_between_ipus_is_known(cycle_session, pipelining):
    found = counts(cycle_session(two_layers, SYNTHETIC, stages=2, pipelining=pipelining))
    assert found["(copies between IPUs)"] > 0


def test_a_pipelines_stashes_are_known_by_their_names(cycle_session, training):
    found = counts(cycle_session(training, SYNTHETIC, stages=2, pipelining=True))
    assert found["(pipeline stashes)"] > 0


def test_without_outlining_each_layer_has_its_own_cycles(cycle_session):
    scopes = cycle_session(workloads.encoder, SYNTHETIC).profile("scope").set_index("name")["count"]
    assert scopes["encoder/layer1"] == pytest.approx(scopes["encoder/layer0"], rel=0.2)


def test_a_call_has_the_cycles_of_its_callee(cycle_session):
    def called_twice(builder):
        callee = builder.createSubgraphBuilder()
        callee.addOutputTensor(callee.aiOnnx.sin([callee.addInputTensor("FLOAT", [1024, 1024])]))
        once = builder.aiGraphcore.call([builder.addInputTensor("FLOAT", [1024, 1024])], 1, callee)
        return builder.aiGraphcore.call(once, 1, callee)

    found = counts(cycle_session(called_twice, SYNTHETIC))
    assert min(found["Call"], found["Call#2"]) > found.sum() / 4


def test_poptorch_names_programs_after_the_scopes_that_hooks_open(cycle_session):
    pytest.importorskip("poptorch")
    torch = pytest.importorskip("torch")

    class Stack(torch.nn.Sequential):
        def forward(self, x):
            return self[0][1](self[0][0](x))

    module = Stack(torch.nn.ModuleList(torch.nn.Linear(512, 512) for _ in range(2)))
    found = counts(cycle_session(TorchModel(module, torch.ones(64, 512)), SYNTHETIC))
    assert min(found["0/0"], found["0/1"]) > 0


def test_poptorch_leaves_a_bias_as_an_addition_with_no_name(cycle_session):
    pytest.importorskip("poptorch")
    torch = pytest.importorskip("torch")
    model = TorchModel(torch.nn.Conv2d(16, 16, 1), torch.ones(1, 16, 128, 128))
    assert counts(cycle_session(model, SYNTHETIC))["(biases of convolutions)"] > 0
