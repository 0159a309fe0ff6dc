import itertools
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from bowdrill.testing import expect, llamas
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import operations_of, tensor_of
from module2_tensors.given import randomness
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.given.numba_backend import NumbaBackend
from module4_nn import chat as task
from module4_nn.byte_pairs import from_pairs, train, words_of
from module4_nn.chat import Conversation, TooLong, continued, streamed, teach
from module4_nn.continuous_batching import Server
from module4_nn.given.inference.engine import Engine
from module4_nn.given.inference.packed import Packed
from module4_nn.given.inference.parts import Config
from module4_nn.given.inference.requests import Request
from module4_nn.given.optim.algorithms import SGD, Adam
from module4_nn.lora import adapt, merged
from module4_nn.modern_block import Llama
from module4_nn.published_tokenizer import byte_letters, read_tokenizer
from module4_nn.speculative_decoding import chances, speculate

SMALL = Config(vocabulary=262, width=32, hidden=32, depth=2, heads=2, groups=1, size=16)
END = 256


def test_a_writer_runs_the_model_once_for_each_token_that_is_taken():
    texts, prompt = [], [0]

    def reader(tokens):
        texts.append(list(tokens))
        return tensor_of(np.eye(3)[[(tokens[-1] + 1) % 3]])

    expect(list(itertools.islice(continued(reader, prompt, 0), 2)), [1, 2])
    assert (texts, prompt) == ([[0], [0, 1]], [0])


def test_a_letter_is_held_back_until_it_is_whole():
    tokens = [*"aé😀".encode(), 0xC3]
    assert list(streamed(from_pairs([]), tokens)) == ["a", "é", "😀", "\ufffd"]
    assert next(streamed(from_pairs([]), itertools.repeat(97))) == "a"


def scripted(answer, context=99):
    tokenizer, asked = from_pairs([], ["|"]), []

    def write(prompt):
        for token in tokenizer.encode(answer):
            asked.append(tokenizer.decode(prompt))
            yield token

    def template(messages):
        return tokenizer.encode("".join(f"{x['role'][0]}:{x['content']}|" for x in messages))

    return Conversation(tokenizer, template, write, [END], context), asked


def test_a_conversation_is_kept():
    conversation, asked = scripted("ok|more")
    assert ["".join(conversation.say(text, 9)) for text in "xy"] == ["ok", "ok"]
    assert asked == ["u:x|"] * 3 + ["u:x|a:ok|u:y|"] * 3


@pytest.mark.parametrize(("most", "context"), [(2, 99), (99, 6)])
def test_an_answer_ends_at_either_limit(most, context):
    conversation, asked = scripted("abcdef", context)
    assert ("".join(conversation.say("x", most)), len(asked)) == ("ab", 2)


def test_what_was_heard_is_kept_and_what_is_too_long_is_not():
    conversation, _ = scripted("abcdef", context=12)
    next(conversation.say("x", 9))
    with pytest.raises(TooLong):
        next(conversation.say("y", 9))
    assert [message["content"] for message in conversation.messages] == ["x", "a"]


@pytest.mark.parametrize("backend", [PythonBackend, NumbaBackend])
def test_a_step_of_teaching_follows_the_gradient_of_the_targets_that_count(backend):
    """A fault underneath shows here in a moment, on your plain loops and then on your kernels."""
    config, parts = replace(llamas.TINY, depth=1), llamas.Drawn()
    inputs, targets = np.array([[3, 1, 4]]), np.array([[-1, 4, 2]])

    def loss(weights):
        log_chances = np.log(llamas.softmax(llamas.logits(config, weights, inputs[0])))
        return -(log_chances[1, 4] + log_chances[2, 2]) / 2

    def slope(name, at):
        nudge = np.zeros(parts.weights[name].shape)
        nudge[at] = 1e-5
        up, down = (loss(parts.weights | {name: parts.weights[name] + x}) for x in (nudge, -nudge))
        return (up - down) / 2e-5

    with use_backend(backend()):
        model = Llama(config, parts)
        for parameter in model.parameters():
            parameter.grad = tensor_of(np.ones(parameter.shape, "float32"))
        found = teach(model, SGD(model.parameters(), 1.0), tensor_of(inputs), tensor_of(targets))
    expect(found, loss(parts.weights), "the loss", rtol=1e-4)
    assert not found.requires_grad, "the loss must have no history"
    names = [path.removesuffix(".weight") for path, _ in model.named_parameters()]
    expect(sorted(names), sorted(parts.weights), "the model's parameters")
    for path, parameter in model.named_parameters():
        name = path.removesuffix(".weight")
        slopes = np.reshape(
            [slope(name, at) for at in np.ndindex(parameter.shape)], parameter.shape
        )
        expect(parts.weights[name] - parameter.detach().numpy(), slopes, name, atol=1e-3)


def test_teaching_reads_no_value():
    model, text = Llama(replace(llamas.TINY, depth=0)), tensor_of(np.array([[1]]))
    work = operations_of(lambda: teach(model, SGD(model.parameters()), text, text))
    assert "download" not in {name for name, _ in work}


def packed_llama(weights, bits):
    return Llama(SMALL, llamas.Drawn(weights, lambda x: Packed([x], x.shape, bits)))


def rounded(weight, bits):
    groups = weight.reshape(len(weight), -1, 32 if bits == 4 else weight.shape[1])
    furthest = np.take_along_axis(groups, abs(groups).argmax(-1)[..., None], -1)
    scales = furthest / (-8 if bits == 4 else -127)
    return (np.minimum((groups / scales).round(), 7 if bits == 4 else 127) * scales).reshape(
        weight.shape
    )


@pytest.mark.parametrize("bits", [8, 4])
def test_every_way_of_decoding_gives_the_plain_loop_s_text(bits):
    with use_backend(NumbaBackend(packed=True)):
        Llama(SMALL, parts := llamas.Drawn())
        model, prompts = packed_llama(parts.weights, bits), [list(range(30)), [7, 8], [9] * 5]
        weights = {k: rounded(x, bits) if x.ndim == 2 else x for k, x in parts.weights.items()}
        wanted = [llamas.greedy(SMALL, weights, prompt, 8) for prompt in prompts]

        def reader(model=model):
            return Engine(model, 64, compiles=False).reader()

        found = reader()(prompts[0], 30)
        expect(found, llamas.logits(SMALL, weights, prompts[0]), "a prompt's logits", atol=2e-3)
        found = list(itertools.islice(continued(reader(), prompts[0], 0), 8))
        expect(found, wanted[0], "the text through a paged cache")

        engine = Engine(model, 64, compiles=False)
        server = Server(engine, lambda logits: logits.argmax(-1).tolist(), engine.pages, 16)
        requests = [Request(prompt, 8) for prompt in prompts]
        for request in requests:
            server.submit(request)
        for _ in range(40):
            server.step()
        expect([request.answer for request in requests], wanted, "the texts of one server")

        readers = reader(), reader(packed_llama(parts.weights, 12 - bits))
        large, small = (lambda *asked, read=read: chances(read(*asked), 0) for read in readers)
        writer = speculate(large, small, prompts[1], 3, lambda weights: weights.argmax().item())
        expect(list(itertools.islice(writer, 8)), wanted[1], "the text with a draft")


def as_published(tokenizer):
    letters = byte_letters()
    written = ["".join(letters[byte] for byte in piece) for piece in tokenizer.pieces]
    merges = [[written[left], written[right]] for left, right in tokenizer.merges]
    model = {"vocab": {text: token for token, text in enumerate(written)}, "merges": merges}
    return {"model": model, "added_tokens": [{"id": 261, "content": "<end>"}]}


def test_a_model_is_taught_quantised_and_then_answers():
    answers = {"who?": "a drill, né a bow", "why?": "a fire"}
    words = Counter(word.encode() for word in words_of(" ".join([*answers, *answers.values()])))
    tokenizer = read_tokenizer(as_published(from_pairs(train(words, 5), ["<end>"])), words_of)
    expect(tokenizer.encode("why a<end>"), [257, 121, 256, 261], "the tokens")

    def template(messages):
        return tokenizer.encode("".join(f"{x['content']}<end>" for x in messages))

    text = tokenizer.encode("".join(f"{asked}<end>{said}<end>" for asked, said in answers.items()))
    with use_backend(NumbaBackend(packed=True)):
        randomness.manual_seed(0)
        model = Llama(SMALL, parts := llamas.Drawn())
        changes = adapt(model, rank=8, alpha=4)
        optimiser = Adam([x for change in changes.values() for x in change.parameters()], 0.02)
        for _ in range(60):
            teach(
                model, optimiser, tensor_of(np.array([text[:-1]])), tensor_of(np.array([text[1:]]))
            )
        for name, change in changes.items():
            factors = change.U.detach(), change.V.detach()
            parts.weights[name] = merged(tensor_of(parts.weights[name]), *factors, 0.5).numpy()
        reader = Engine(packed_llama(parts.weights, 8), 64, compiles=False).reader()
        write = partial(continued, reader, temperature=0)
        conversation = Conversation(tokenizer, template, write, [261], 64)
        assert {asked: "".join(conversation.say(asked, 30)) for asked in answers} == answers


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
