import io
import json
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from bowdrill.chatting import models
from bowdrill.commands.chat import printable, steady_rate
from bowdrill.testing import llamas


@pytest.fixture
def chat(bowdrill, folder):
    usual = "chat", "--model", folder, "--temperature=0", "--bits=32", "--json"
    return lambda *words: bowdrill(*usual, *words)


def greedy(folder, messages, count):
    prompt = [token for text in messages for token in (256, *text.encode(), 257)]
    tokens = llamas.greedy(folder.config, folder.weights, [*prompt, 256, ord("a")], count)
    assert max(tokens) < 256, "choose a prompt whose answer has no special token"
    return bytes(tokens).decode(errors="replace")


@pytest.mark.parametrize("has_a_draft", [False, True])
def test_an_answer_is_the_plain_loop_s(chat, folder, has_a_draft):
    status, out, _ = chat("--prompt=Hi </s>", "--tokens=20", *["--draft", folder] * has_a_draft)
    found = json.loads(out)
    assert (status, found["text"], found["tokens"]) == (0, greedy(folder, ["uHi </s>"], 20), 20)
    assert found["tokens_per_second"] > 0


def test_a_conversation_is_kept_until_it_is_begun_again(chat, folder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ufeffHé\r\n\nHo\n/new\nHo\n/quit\nHa\n"))
    answers = [json.loads(x)["text"] for x in chat("--tokens=3", "--system=S")[1].splitlines()]
    first = greedy(folder, ["sS", "uHé"], 3)
    second = greedy(folder, ["sS", "uHé", f"a{first}", "uHo"], 3)
    assert answers == [first, second, greedy(folder, ["sS", "uHo"], 3)]


def test_any_of_the_three_files_may_name_the_end(chat, folder):
    end = llamas.greedy(folder.config, folder.weights, [256, *b"uHi", 257, 256, 97], 1)
    (folder.path / "generation_config.json").write_text(json.dumps({"eos_token_id": end}))
    assert json.loads(chat("--prompt=Hi")[1])["text"] == ""


def test_shards_and_a_template_in_a_file_of_its_own(chat, folder):
    wanted, names = chat("--prompt=Hi", "--tokens=3")[1], sorted(folder.published)
    where = {name: f"{n % 2}.safetensors" for n, name in enumerate(names)}
    for shard in set(where.values()):
        folder.save({x: folder.published[x] for x in names if where[x] == shard}, shard)
    (folder.path / "model.safetensors").unlink()
    (folder.path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": where}))
    template = json.loads((folder.path / "tokenizer_config.json").read_text())["chat_template"]
    (folder.path / "chat_template.jinja").write_text(template)
    folder.change("tokenizer_config.json", chat_template=None)
    assert json.loads(chat("--prompt=Hi", "--tokens=3")[1])["text"] == json.loads(wanted)["text"]


def config(**changes):
    return lambda folder: folder.change("config.json", **changes)


def template(text):
    return lambda folder: folder.change("tokenizer_config.json", chat_template=text)


def cut_short(name):
    return lambda folder: (file := folder.path / name).write_bytes(file.read_bytes()[:-9])


def with_weight(name, array):
    return lambda folder: folder.save(folder.published | {name: array})


def with_index(folder):
    (folder.path / "model.safetensors").rename(folder.path.parent / "outside")
    index = {"weight_map": {"x": "../outside"}}
    (folder.path / "model.safetensors.index.json").write_text(json.dumps(index))


FAULTS = {
    "of type 'gpt2'.*use `generate`": config(model_type="gpt2"),
    "hidden_act='gelu', which is not supported": config(hidden_act="gelu"),
    "rope_scaling.rope_type='yarn'": config(rope_scaling={"rope_type": "yarn"}),
    "quantization_config=": config(quantization_config={"bits": 4}),
    "hidden_size=None": config(hidden_size=None),
    "heads or their rotations": config(num_key_value_heads=3),
    "there is no model.layers.2": config(num_hidden_layers=3),
    "no place for model.layers.1": config(num_hidden_layers=1),
    "should make": config(intermediate_size=32),
    "there is no lm_head": config(tie_word_embeddings=False),
    "belongs to a larger model": config(vocab_size=100),
    "config.json is damaged": cut_short("config.json"),
    "tokenizer.json is damaged": cut_short("tokenizer.json"),
    "model.safetensors is damaged": cut_short("model.safetensors"),
    "has no tokenizer.json": lambda folder: (folder.path / "tokenizer.json").unlink(),
    "no model.safetensors": lambda folder: (folder.path / "model.safetensors").unlink(),
    "not in its own folder": with_index,
    "as I8": with_weight("model.norm.weight", np.ones(32, "int8")),
    "not a byte-pair": lambda folder: folder.change("tokenizer.json", model={"type": "Unigram"}),
    "has no chat template": template(None),
    "template.*cannot be used: unexpected": template("{{ }"),
    "cannot be used: Roles must alternate": template(
        "{{ raise_exception('Roles must alternate') }}"
    ),
    "cannot be used:.*unsafe": template("{{ messages.__class__.__base__.__subclasses__() }}"),
    "cannot be used: access to attribute 'append'": template("{{ messages.append(1) }}"),
    "it writes nothing": template(""),
    "past the context": config(max_position_embeddings=5),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_gets_a_clear_message(chat, folder, words):
    FAULTS[words](folder)
    status, out, error = chat("--prompt=Hi")
    assert (status, out) == (2, "")
    assert re.search(words, error), error


def test_too_little_memory_is_found_before_loading(chat, monkeypatch):
    monkeypatch.setattr(models.psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    status, _, error = chat("--prompt=Hi")
    assert status == 2 and "0.1 GB is free. Use fewer --bits" in error


def test_no_network(bowdrill, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")

    def fail(*arguments):
        raise hub.errors.LocalEntryNotFoundError("there is no connection")

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    status, _, error = bowdrill("chat", "--model=nobody/nothing", "--prompt=Hi")
    assert status == 2 and "no connection\nCheck the name and the connection" in error


def test_a_model_cannot_give_the_terminal_orders():
    assert printable("a\x1b[2Jb\r\x9b\n\té") == "a[2Jb\n\té"


def test_the_rate_leaves_out_the_prompt_and_the_captures():
    assert steady_rate(np.cumsum([0, 9, 0.3, 0.3, 4, 2, *[0.1] * 40]).tolist()) == pytest.approx(10)
    assert steady_rate(np.cumsum([0, 9, *[0, 0, 0.3] * 9]).tolist(), True) == pytest.approx(10)
    assert steady_rate(np.cumsum([0, 9, 0.1, 0.1, 4, 2, 0.1, 0.1]).tolist()) == pytest.approx(10)
    assert steady_rate([0, 1]) is None


def conversations(*pairs):
    roles = "user", "assistant"
    lines = (
        {"messages": [{"role": r, "content": x} for r, x in zip(roles, pair)]} for pair in pairs
    )
    return "".join(json.dumps(line) + "\r\n" for line in lines)


def test_what_is_trained_is_what_chat_says(bowdrill, folder, tmp_path):
    data, run = tmp_path / "talk.JSONL", tmp_path / "run"
    data.write_text("\ufeff" + conversations(*[("Who?", "Drill"), ("Why?", "Feu é")] * 20), "utf-8")
    words = "--model", folder, "--data", data, "--out", run, "--epochs=5", "--lr=0.01", "--json"
    status, out, error = bowdrill("train", "lora", *words)
    assert status == 0, error
    assert json.loads(out)["test_loss"] < json.loads(out)["test_loss_before"] / 3
    for asked, said in ("Who?", "Drill"), ("Why?", "Feu é"):
        out = bowdrill("chat", "--model", run, "--prompt", asked, "--temperature=0")[1]
        assert out == f"{said}\n"
    folder.change("config.json", num_hidden_layers=1)
    folder.save({name: x for name, x in folder.published.items() if ".1." not in name})
    assert "does not fit its model" in bowdrill("chat", "--model", run, "--prompt=Hi")[2]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.txt", "short", "too little"),
        ("a.jsonl", conversations(("a", "b")) + "{", "line 2"),
        ("a.jsonl", conversations(("a",)), "it has no answer"),
        ("a.jsonl", conversations(("a" * 200, "b")), "longer --context"),
    ],
)
def test_unusable_data_is_refused(bowdrill, folder, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    status, _, error = bowdrill("train", "lora", "--model", folder, "--data", tmp_path / name)
    assert status == 2 and words in error
