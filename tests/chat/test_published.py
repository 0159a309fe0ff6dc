"""Beside Hugging Face's libraries. With BOWDRILL_LONG=1, also on the default model."""

import itertools
import json
import os
import random
import time
from functools import partial

import numpy as np
import pytest

import bowdrill as torch
from bowdrill import paths
from bowdrill.chatting.files import DEFAULT
from bowdrill.chatting.models import Model
from bowdrill.recipes.support import runs
from bowdrill.testing import expect
from module4_nn.chat import continued
from module4_nn.continuous_batching import Server
from module4_nn.given.inference.engine import Engine
from module4_nn.given.inference.requests import Request
from module4_nn.given.inference.tokenizers import SPACE, published
from module4_nn.kv_cache import Cache, Reader
from module4_nn.speculative_decoding import chances, speculate

library = pytest.importorskip("tokenizers", reason="it needs the gpt2 extra")
long = pytest.mark.skipif(not os.environ.get("BOWDRILL_LONG"), reason="it downloads 270 MB")

PHRASES = (
    *("naïve café", "e\u0301", "Straße", "Привет, мир", "你好，世界。", "こんにちは", "안녕하세요"),
    *("مرحبا ١٢٣", "नमस्ते", "😀", "👩‍👩‍👧", "½ Ⅻ ²", "it's WE'LL", "3.14159", "\r\n", "\t", "    "),
    *(
        "\xa0",
        "\u2028",
        "\x1c",
        "\x00",
        "<|im_end|>",
        "<|im_",
        "<s>",
        "-" * 40,
        " ",
        "\n\n",
        "2026",
    ),
)
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PROMPTS = (
    *("What is a tensor?", "Write a poem about rain.", "Explain gravity to a child."),
    *("Write a Python function that sorts a list.", "Où est la tour Eiffel ?", "What is 17 * 23?"),
    *("Tell me a story 😀", "List five rivers.", "Why is the sky blue?", "How do I boil an egg?"),
)


def mixed_text(size):
    """Return the project's own code and prose, with other scripts and any letter at all between."""
    chance, pieces = random.Random(0), []
    files = [*paths.REFERENCE.glob("module[012]*/*.py"), *paths.PROJECT.glob("docs/*.md")]
    own = "".join(file.read_text("utf-8") for file in sorted(files))
    while size > 0:
        start = chance.randrange(len(own))
        letter = chr(chance.choice([chance.randrange(0x3000), chance.randrange(0x1F300, 0x1F650)]))
        pieces.append(own[start : start + 60] + "".join(chance.choices(PHRASES, k=3)) + letter)
        size -= len(pieces[-1].encode())
    return "".join(pieces)


def trained(kind):
    cut, change = library.pre_tokenizers, library.normalizers
    in_bytes = partial(cut.ByteLevel, add_prefix_space=False)
    options = {"byte_fallback": "llama 2" in kind, "ignore_merges": kind == "llama 3"}
    tokenizer = library.Tokenizer(library.models.BPE(**options))
    tokenizer.pre_tokenizer = {
        "gpt-2": in_bytes(),
        "smollm": cut.Sequence([cut.Digits(True), in_bytes()]),
        "llama 3": cut.Sequence(
            [cut.Split(library.Regex(LLAMA_3), "isolated"), in_bytes(use_regex=False)]
        ),
    }.get(kind, cut.Metaspace())
    tokenizer.normalizer = change.NFC() if kind == "llama 3" else None
    spare = [f"<0x{byte:02X}>" for byte in range(256)] * options["byte_fallback"]
    trainer = library.trainers.BpeTrainer(
        vocab_size=1500, special_tokens=["<|im_end|>", "<s>", *spare], show_progress=False
    )
    tokenizer.train_from_iterator([mixed_text(20_000)], trainer)
    file = json.loads(tokenizer.to_str())
    file["added_tokens"] = file["added_tokens"][:2]
    if kind == "llama 2":
        file["pre_tokenizer"] |= {"split": False, "prepend_scheme": "first"}
    if kind == "old llama 2":
        older = library.Tokenizer(library.models.BPE())
        older.normalizer = change.Sequence([change.Prepend(SPACE), change.Replace(" ", SPACE)])
        file |= {"pre_tokenizer": None, "normalizer": json.loads(older.to_str())["normalizer"]}
    return file


@pytest.mark.parametrize("kind", ["gpt-2", "smollm", "llama 3", "llama 2", "old llama 2"])
def test_each_kind_of_tokenizer_gives_the_library_s_tokens(kind):
    file, text = trained(kind), mixed_text(60_000)
    wanted = library.Tokenizer.from_str(json.dumps(file)).encode(text).ids
    expect(published(file).encode(text), wanted)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 40}),
        ("Llama", {"rope_scaling": {"rope_type": "linear", "factor": 2.0}}),
        ("Llama", {"rope_scaling": {
            "rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 64,
            "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        }}),
        ("Mistral", {"sliding_window": 40}),
        ("Qwen2", {"tie_word_embeddings": True}),
    ],
)  # fmt: skip
def test_each_relation_has_the_logits_of_transformers(tmp_path, kind, settings):
    transformers, pytorch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=50, hidden_size=64, intermediate_size=96, num_hidden_layers=2,
        num_attention_heads=4, num_key_value_heads=2, **settings,
    )  # fmt: skip
    theirs, tokens = getattr(transformers, f"{kind}ForCausalLM")(config), list(range(40))
    for parameter in theirs.parameters():
        parameter.data.normal_(0, 0.3)
    theirs.save_pretrained(tmp_path)
    found = Engine(Model(str(tmp_path)).load(32), 64).reader()(tokens, 40)
    expect(found, theirs(pytorch.tensor([tokens])).logits[0].detach().numpy(), atol=1e-3)


@long
def test_a_megabyte_has_the_library_s_tokens():
    model, text = Model(DEFAULT), mixed_text(2**20)
    wanted = library.Tokenizer.from_file(str(model.files.path("tokenizer.json"))).encode(text).ids
    expect(model.tokenizer.encode(text), wanted)
    for name, whole in ("mixed", text), ("one word", "ab" * 2**18):
        for share in 8, 1:
            began = time.perf_counter()
            model.tokenizer.encode(whole[: len(whole) // share])
            print(f"1/{share} of {name}: {time.perf_counter() - began:.2f} s")


@long
def test_every_way_of_decoding_gives_the_text_of_transformers():
    transformers, pytorch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    runs.start_framework("cpu", seed=0)
    model = Model(DEFAULT)
    llama, config = model.load(32), model.config
    folder = model.files.path("config.json").parent
    theirs = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype="float32", use_kernels=False
    )
    their_tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT)
    engine = Engine(llama, 2048)
    large, small = engine.reader(), Engine(model.load(4), 256).reader()
    server = Server(engine, lambda logits: logits.argmax(-1).tolist(), engine.pages, 64)
    cache, requests, furthest = Cache(config.depth, config.groups, 128, config.size), {}, 0

    @torch.jit
    def cached(tokens, places):
        return llama.scores(llama.read(tokens, places, partial(cache.attend, places))[-1:])

    def run(tokens, start, count):
        step = cached if len(tokens) == 1 else cached.__wrapped__
        return step(torch.tensor(tokens), torch.arange(start, start + len(tokens)))

    for text in PROMPTS:
        prompt = model.template(messages := [{"role": "user", "content": text}])
        rendered = their_tokenizer.apply_chat_template(messages, add_generation_prompt=True)
        assert prompt == rendered["input_ids"]
        found = list(itertools.islice(continued(large, prompt, 0), 64))
        whole = prompt + found[:-1]
        wanted = theirs(pytorch.tensor([whole])).logits[0].detach().numpy()
        assert found == wanted[-64:].argmax(-1).tolist()
        for logits in large(whole, len(whole)), llama(torch.tensor(whole)):
            furthest = max(furthest, np.abs(logits.numpy() - wanted).max())
            assert logits[-64:].argmax(-1).tolist() == found
        assert list(itertools.islice(continued(Reader(run), prompt, 0), 64)) == found
        target, draft = (lambda *x, read=read: chances(read(*x), 0) for read in (large, small))
        writer = speculate(target, draft, prompt, 4, lambda weights: weights.argmax().item())
        assert list(itertools.islice(writer, 64)) == found
        server.submit(request := Request(prompt, 64))
        requests[request] = found
    while server.running or server.waiting:
        server.step()
    assert [request.answer for request in requests] == list(requests.values())
    print(f"No logit differs by more than {furthest:.1e}.")
    assert furthest < 1e-3
