"""A tiny published model in a folder, with random weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from bowdrill import cli
from bowdrill.chatting.weights import NAMES
from bowdrill.testing import llamas
from module4_nn.given.inference.parts import Config
from module4_nn.modern_block import Llama
from module4_nn.published_tokenizer import byte_letters

CONFIG = Config(258, width=32, hidden=64, depth=2, heads=4, groups=2, size=8, context=200)
TEMPLATE = (
    "{% for m in messages %}{{ bos_token + m.role[0] + m.content + eos_token }}{% endfor %}"
    "{{ bos_token + 'a' if add_generation_prompt }}"
)
FILES = {
    "config.json": {
        "model_type": "llama", "vocab_size": 258, "hidden_size": 32, "intermediate_size": 64,
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
        "max_position_embeddings": 200, "rms_norm_eps": 1e-5, "tie_word_embeddings": True,
    },
    "tokenizer_config.json": {
        "chat_template": TEMPLATE, "bos_token": "<s>", "eos_token": {"content": "</s>"},
    },
    "tokenizer.json": {
        "added_tokens": [{"id": 256, "content": "<s>"}, {"id": 257, "content": "</s>"}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"vocab": {x: n for n, x in enumerate(byte_letters())}, "merges": []},
    },
}  # fmt: skip


class Folder:
    config = CONFIG

    def __init__(self, path):
        self.path, parts = path, llamas.Drawn()
        Llama(CONFIG, parts)
        self.weights, self.published = parts.weights, {}
        for name, weight in parts.weights.items():
            *block, part = name.split(".")
            stacked = np.split(weight, {"project": [32, 48], "expand": [64]}.get(part, []))
            prefix = f"model.layers.{block[1]}." if block else ""
            self.published |= {f"{prefix}{key}.weight": x for key, x in zip(NAMES[part], stacked)}
        path.mkdir()
        self.save(self.published)
        for name, content in FILES.items():
            (path / name).write_text(json.dumps(content))

    def __str__(self):
        return str(self.path)

    def save(self, weights, name="model.safetensors"):
        save_file(weights, self.path / name)

    def change(self, name, **changes):
        (self.path / name).write_text(json.dumps(FILES[name] | changes))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "a modél")


@pytest.fixture
def bowdrill(capsys):
    """Run a command in this process, and return its status and both its outputs."""

    def run(*words):
        status = cli.main([*map(str, words), "--reference"])
        return status, *capsys.readouterr()

    return run
