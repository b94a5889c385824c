"""The README's plot. Run it with `pytest examples/test_minilm.py`; it needs `huggingface_hub`."""

from huggingface_hub import hf_hub_download

from cyclecheck import Model


def test_minilm_within_30_ms(cycle_tune):
    model = Model(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    space = {"batch_size": [1, 2, 4, 8, 16, 32]}
    cycle_tune(model, space=space, sequence_length=8, max_latency=0.03, exhaustive=True)
