"""What a profile on an IPU takes on trust, because pva and Poplar's reports are closed.

A failure here says that cyclecheck's profiles are wrong on this SDK. No gated count rests on them.
"""

import pytest

from cyclecheck import Config, TorchModel, workloads

pytestmark = [pytest.mark.requires_ipu, pytest.mark.ipu_only(reason="it is a fact about pva")]

SYNTHETIC = Config(batches_per_step=20, synthetic_data="zeros")


def product_and_sine(builder):
    return builder.aiOnnx.sin([workloads.matmul(builder, size=1024)])


def counts(session):
    return session.profile().set_index("name")["count"]


def test_programs_are_named_after_their_nodes(cycle_session):
    found = counts(cycle_session(product_and_sine, SYNTHETIC))
    assert min(found["MatMul"], found["Sin"]) > 0


def test_an_exchange_is_named_after_its_node(cycle_session):
    product = cycle_session(product_and_sine, SYNTHETIC).profile().set_index("name").loc["MatMul"]
    assert min(product["compute"], product["exchange"]) > 0


def test_the_last_run_lists_the_steps_of_every_batch(cycle_session):
    few = counts(cycle_session(product_and_sine, SYNTHETIC, batches_per_step=2))
    many = counts(cycle_session(product_and_sine, SYNTHETIC))
    assert many["MatMul"] == pytest.approx(few["MatMul"], rel=0.05)


def test_steps_on_one_ipu_add_up_to_its_count(cycle_session):
    rest = cycle_session(product_and_sine, SYNTHETIC).profile().iloc[-1]
    assert abs(rest["share"]) < 0.2


def test_profiling_changes_a_count_by_little(cycle_session):
    session = cycle_session(product_and_sine, SYNTHETIC)
    batch = session.run()["outer"] / SYNTHETIC.batches_per_step
    assert counts(session).sum() == pytest.approx(batch, rel=0.2)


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
