import itertools
from functools import partial

import numpy as np
import pytest

import bowdrill as torch
from bowdrill.chatting.models import Model
from bowdrill.testing import expect, llamas
from module3_fast.given.compiler.steps import OpaqueCall
from module4_nn.chat import continued
from module4_nn.given.inference import cached_gpt, engine
from module4_nn.given.inference.engine import Engine
from module4_nn.given.inference.packed import Packed
from module4_nn.given.inference.requests import Work
from module4_nn.kv_cache import Cache
from module4_nn.sampling import generate
from module4_nn.transformer import GPT


@pytest.mark.parametrize("bits", [32, 16, 8, 4])
@pytest.mark.parametrize("shape", [(7, 64), (3, 20)], ids=str)
def test_every_way_to_multiply_uses_the_same_weights(bits, shape):
    torch.manual_seed(0)
    weight, bias = torch.randn(shape), torch.randn(shape[0])
    layer = Packed(weight.split(2), shape, bits, bias)
    rows = layer.rows(torch.arange(shape[0])).numpy()
    expect(rows, weight, atol={32: 0, 16: 0.02, 8: 0.02, 4: 0.4}[bits])
    for tokens in 0, 1, 2, 3, 9, 30:
        x = torch.randn(shape[1], tokens).T
        expect(layer(x), x.numpy() @ rows.T + bias.numpy(), atol=1e-4)
    x = torch.ones(shape[1], requires_grad=True)
    layer(x).sum().backward()
    expect(x.grad, rows.sum(0), atol=1e-4)


def test_a_paged_token_is_a_replay_with_no_python_between_its_kernels(folder):
    one = Engine(Model(str(folder)).load(32), 64)
    found = list(itertools.islice(continued(one.reader(), [1, 2, 3], 0), 40))
    assert found == llamas.greedy(folder.config, folder.weights, [1, 2, 3], 40)
    assert one.compiled.history.captures == 2
    program = one.compiled.entries[-1].capture.replayer.program
    assert any(isinstance(step, OpaqueCall) for step in program.plan.rest)
    assert len(program._compiled[1].launches.rows) == len(program.plan.rest)
    assert program.plan.slots[-1].bytes < 8000, "a store has been copied"


def test_a_token_through_the_plain_cache_is_a_replay_at_every_place(folder):
    model, cache, text = Model(str(folder)).load(32), Cache(2, 2, 12, 8), [5]

    @torch.jit
    def step(tokens, places):
        return model.scores(model.read(tokens, places, partial(cache.attend, places))).argmax()

    for place in range(12):
        text.append(step(torch.tensor(text[-1:]), torch.tensor([place])).item())
    assert text[1:] == llamas.greedy(folder.config, folder.weights, [5], 12)
    assert step.history.captures == 2


def test_a_long_prompt_is_read_in_pieces(folder, monkeypatch):
    monkeypatch.setattr(engine, "MOST_AT_ONCE", 16)
    tokens = list(range(50))
    found = Engine(Model(str(folder)).load(32), 64).reader()(tokens, 3)
    expect(found, llamas.logits(folder.config, folder.weights, tokens)[-3:], atol=1e-3)


@pytest.mark.parametrize("work", [Work([1], 0, [4], 1), Work([1], 16, [0], 1), Work([], 0, [0], 0)])
def test_work_that_does_not_fit_its_pages_never_reaches_a_kernel(folder, work):
    with pytest.raises(ValueError, match="cannot hold"):
        Engine(Model(str(folder)).load(32), 64)([work])


def test_gpt2_writes_the_same_through_the_cache_and_past_its_context(monkeypatch):
    torch.manual_seed(1)
    gpt, steps = GPT(vocabulary=9, context=8, width=8, heads=2, depth=2), []
    gpt.positions.weight.data.mul_(5)
    monkeypatch.setattr(cached_gpt, "jit", lambda step: steps.append(torch.jit(step)) or steps[0])

    def text(model):
        return [
            x.item() for x in itertools.islice(generate(model, torch.tensor([[1, 2]]), 8, 0), 10)
        ]

    assert text(cached_gpt.cached(gpt, 8)) == (wanted := text(gpt))
    assert len(set(wanted)) > 1 and steps[0].history.captures == 2


@pytest.mark.parametrize("largest", [True, False])
def test_a_few_of_a_long_row_are_those_that_sorting_gives(largest):
    values = np.random.default_rng(0).integers(0, 300, (1000, 3)).astype("float32")
    values[5, 0], values[:998, 1] = np.nan, np.nan
    x = torch.tensor(values)
    expect(x.topk(6, 0, largest).indices, x.argsort(0, largest)[:6])
