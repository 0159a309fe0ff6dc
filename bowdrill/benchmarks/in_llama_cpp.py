"""A published model in llama.cpp, through `llama-cpp-python`. `gguf` writes its file."""

import ctypes
from pathlib import Path
from typing import Any

import gguf
import llama_cpp as lib
import numpy as np
from llvmlite import binding

from bowdrill.chatting.models import Model
from bowdrill.chatting.weights import stored

KINDS = {32: "F32", 8: "Q8_0", 4: "Q4_0"}
_quiet = lib.llama_log_callback(lambda level, text, data: None)


def write_gguf(model: Model, bits: int, file: Path) -> None:
    """As llama.cpp's own tools do for a narrow model, keep the table at 8 bits or more."""
    config, writer = model.config, gguf.GGUFWriter(file, "llama")
    sizes = {
        "context_length": config.context, "embedding_length": config.width,
        "block_count": config.depth, "feed_forward_length": config.hidden,
        "head_count": config.heads, "head_count_kv": config.groups, "vocab_size": config.vocabulary,
        "layer_norm_rms_eps": config.eps, "rope_freq_base": config.base, "tokenizer_model": "none",
    }  # fmt: skip
    for name, value in sizes.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.depth)
    for name, found in stored(model.files).items():
        x = found.rows().float().numpy()
        if "q_proj" in name or "k_proj" in name:  # There, a point's coordinates are neighbours.
            x = x.reshape(-1, 2, config.size // 2, config.width).swapaxes(1, 2).reshape(x.shape)
        width = 32 if x.ndim == 1 else bits if "layers" in name else max(8, bits)
        kind = gguf.GGMLQuantizationType[KINDS[width]]
        theirs = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(theirs, gguf.quantize(x, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class LlamaCpp:
    """Gives the logits after a text, of which all before `start` is cached already."""

    def __init__(self, file: Path, vocabulary: int, room: int, threads: int) -> None:
        lib.llama_log_set(_quiet, ctypes.c_void_p())
        lib.llama_backend_init()
        loading, running = lib.llama_model_default_params(), lib.llama_context_default_params()
        # Its repacked weights are quicker, but its code for AMX has died of an illegal instruction.
        loading.use_extra_bufts = not binding.get_host_cpu_features().get("amx-int8")
        running.n_ctx, running.n_threads, running.n_threads_batch = room, threads, threads
        self.model = lib.llama_model_load_from_file(bytes(file), loading)
        self.context, self.vocabulary = lib.llama_init_from_model(self.model, running), vocabulary

    def __call__(self, tokens: list[int], start: int) -> Any:
        lib.llama_memory_seq_rm(lib.llama_get_memory(self.context), 0, start, -1)
        new = (lib.llama_token * (len(tokens) - start))(*tokens[start:])
        if status := lib.llama_decode(self.context, lib.llama_batch_get_one(new, len(new))):
            raise RuntimeError(f"llama_decode gave {status}")
        return np.ctypeslib.as_array(lib.llama_get_logits_ith(self.context, -1), (self.vocabulary,))

    def close(self) -> None:
        lib.llama_free(self.context)
        lib.llama_model_free(self.model)
