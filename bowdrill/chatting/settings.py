"""From a published `config.json` to the sizes of a Llama."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, ValidationError

from bowdrill.chatting.files import Files
from bowdrill.errors import UsageError
from module4_nn.given.inference.parts import Config, Stretch

FAMILY = "llama", "mistral", "qwen2"


class Rope(BaseModel):
    rope_type: Literal["default", "linear", "llama3"] = "default"
    type: Literal["default", "linear", "llama3"] | None = None  # Its older name.
    rope_theta: PositiveFloat | None = None
    factor: PositiveFloat = 1
    original_max_position_embeddings: PositiveInt = 8192
    low_freq_factor: float = 1
    high_freq_factor: float = 4
    partial_rotary_factor: Literal[1] = 1

    def stretch(self) -> Stretch:
        kind = self.type or self.rope_type
        if kind == "llama3":
            context = self.original_max_position_embeddings
            return Stretch(self.factor, context, self.low_freq_factor, self.high_freq_factor)
        return Stretch(self.factor if kind == "linear" else 1)


class Published(BaseModel):
    """The settings that matter here. A Literal is one of which no other value is supported."""

    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: Annotated[int, Field(gt=0, le=1000)]
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    max_position_embeddings: PositiveInt = 2048
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    sliding_window: PositiveInt | None = None
    use_sliding_window: bool = True
    rope_theta: PositiveFloat = 10_000
    rope_scaling: Rope | None = None
    rope_parameters: Rope | None = None
    hidden_act: Literal["silu"] = "silu"
    partial_rotary_factor: Literal[1] = 1
    rope_interleaved: Literal[False] = False
    quantization_config: None = None


def read_config(files: Files) -> Config:
    found: dict[str, Any] = files.json("config.json")
    if (kind := found.get("model_type")) not in FAMILY:
        other = " For GPT-2, use `generate`." if kind == "gpt2" else ""
        raise UsageError(f"{files} is of type {kind!r}. Choose one of {', '.join(FAMILY)}.{other}")
    try:
        given = Published.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        name, value = ".".join(map(str, first["loc"])), repr(first["input"])[:60]
        fault = f"no {name}" if first["type"] == "missing" else f"{name}={value}"
        raise UsageError(
            f"The config.json of {files} has {fault}, which is not supported ({first['msg']}). "
            "Choose another model."
        ) from None
    heads, rope = given.num_attention_heads, given.rope_parameters or given.rope_scaling or Rope()
    groups, size = given.num_key_value_heads or heads, given.head_dim or given.hidden_size // heads
    if heads % groups or size % 2 or not size or rope.low_freq_factor >= rope.high_freq_factor:
        raise files.damaged("config.json", "its heads or their rotations do not fit together")
    window = given.sliding_window if given.use_sliding_window else None
    return Config(
        given.vocab_size, given.hidden_size, given.intermediate_size, given.num_hidden_layers,
        heads, groups, size,
        # Up to a sliding window's length, it hides nothing.
        context=min(given.max_position_embeddings, window or given.max_position_embeddings),
        base=rope.rope_theta or given.rope_theta, stretch=rope.stretch(), eps=given.rms_norm_eps,
        is_tied=given.tie_word_embeddings,
    )  # fmt: skip
