"""Models of real size, written once for PyTorch and for Bowdrill. Their weights are random.

The kernels were tuned on the first three. The U-Net and the ViT are there to show what they do on
other shapes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bowdrill.benchmarks.workloads import Workload

GPT2_WORDS = 50304


def resnet18(torch: Any) -> Any:
    """For images of 32 x 32, as it is used on CIFAR."""
    nn = torch.nn

    def normed(inputs: int, outputs: int, size: int, stride: int) -> list[Any]:
        convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return [convolution, nn.BatchNorm2d(outputs)]

    class Residual(nn.Module):  # type: ignore[name-defined]
        def __init__(self, inputs: int, outputs: int) -> None:
            super().__init__()
            stride = outputs // inputs
            first, second = normed(inputs, outputs, 3, stride), normed(outputs, outputs, 3, 1)
            self.body = nn.Sequential(*first, nn.ReLU(), *second)
            self.skip = nn.Sequential(*normed(inputs, outputs, 1, stride) if stride > 1 else [])

        def forward(self, x: Any) -> Any:
            return (self.body(x) + self.skip(x)).relu()

    widths = 64, 64, 64, 128, 128, 256, 256, 512, 512
    stem, blocks = [*normed(3, 64, 3, 1), nn.ReLU()], map(Residual, widths, widths[1:])
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10))


def _blocks(torch: Any, count: int, width: int, heads: int, is_causal: bool) -> list[Any]:
    nn = torch.nn

    class Block(nn.Module):  # type: ignore[name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.combine = nn.Linear(width, width)
            up, down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            self.feed = nn.Sequential(nn.LayerNorm(width), up, nn.GELU(), down)

        def forward(self, x: Any) -> Any:
            parts = [
                p.unflatten(2, (heads, -1)).transpose(1, 2) for p in self.project(x).chunk(3, 2)
            ]
            answers = nn.functional.scaled_dot_product_attention(*parts, is_causal=is_causal)
            x = x + self.combine(answers.transpose(1, 2).flatten(2))
            return x + self.feed(x)

    return [Block() for _ in range(count)]


def gpt2(torch: Any, depth: int = 12) -> Any:
    nn, blocks = torch.nn, _blocks(torch, depth, 768, 12, is_causal=True)
    words, scores = nn.Embedding(GPT2_WORDS, 768), nn.Linear(768, GPT2_WORDS, bias=False)
    return nn.Sequential(words, *blocks, nn.LayerNorm(768), scores)


def vit(torch: Any) -> Any:
    """ViT-Tiny, on images of 224 x 224."""
    nn = torch.nn

    class Patches(nn.Conv2d):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            return super().forward(x).flatten(2).transpose(1, 2)

    class Head(nn.Linear):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            return super().forward(x.mean(1))

    blocks = _blocks(torch, 12, 192, 3, is_causal=False)
    return nn.Sequential(Patches(3, 192, 16, 16), *blocks, nn.LayerNorm(192), Head(192, 10))


def unet(torch: Any) -> Any:
    """It labels each pixel. On the way up, each pixel is repeated four times."""
    nn = torch.nn

    def twice(inputs: int, outputs: int) -> Any:
        first, second = nn.Conv2d(inputs, outputs, 3, 1, 1), nn.Conv2d(outputs, outputs, 3, 1, 1)
        norms = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        return nn.Sequential(first, norms[0], nn.ReLU(), second, norms[1], nn.ReLU())

    class Level(nn.Module):  # type: ignore[name-defined]
        def __init__(self, inputs: int, width: int, below: Any) -> None:
            super().__init__()
            self.down, self.below, self.up = twice(inputs, width), below, twice(3 * width, width)

        def forward(self, x: Any) -> Any:
            x = self.down(x)
            low = self.below(nn.functional.max_pool2d(x, 2))[:, :, :, None, :, None]
            high = low.expand(-1, -1, -1, 2, -1, 2).flatten(4).flatten(2, 3)
            return self.up(torch.cat([x, high], 1))

    class Labels(nn.Conv2d):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            return super().forward(x).permute(0, 2, 3, 1)

    levels = Level(3, 24, Level(24, 48, Level(48, 96, twice(96, 192))))
    return nn.Sequential(levels, Labels(24, 10, 1))


LARGE = {
    "resnet18": Workload(resnet18, (32, 3, 32, 32)),
    "gpt2": Workload(gpt2, (1, 1024), words=GPT2_WORDS),
    "unet": Workload(unet, (5, 3, 96, 80), targets=5 * 96 * 80),
    "vit": Workload(vit, (7, 3, 224, 224)),
}


def decoder(torch: Any, device: str) -> Callable[[Any, Any], Any]:
    """Return `step(token, place)`, which gives the next logits of a model like SmolLM2-135M."""
    layers, heads, groups, size, room, wide, words = 30, 9, 3, 64, 128, 1536, 49152
    width, random = heads * size, np.random.default_rng(0)

    def weights(*shape: int) -> Any:
        values = (random.random(shape, np.float32) - 0.5) * shape[-1] ** -0.5
        return torch.tensor(values + (len(shape) == 1), device=device)

    shapes = {"q": (width, width), "k": (groups * size, width), "v": (groups * size, width)}
    shapes |= {"o": (width, width), "gate": (wide, width), "up": (wide, width)}
    shapes |= {"down": (width, wide)}
    blocks = [{name: weights(*shape) for name, shape in shapes.items()} for _ in range(layers)]
    for block in blocks:
        block |= {"before": weights(width), "between": weights(width)}
        block |= {
            name: torch.zeros(groups, room, size, device=device) for name in ("keys", "values")
        }
    table, last = weights(words, width), weights(width)
    rates = torch.tensor(1e5 ** -np.arange(0, 1, 2 / size, dtype=np.float32), device=device)

    def norm(x: Any, gain: Any) -> Any:
        return x * ((x * x).mean(-1, keepdim=True) + 1e-5).rsqrt() * gain

    def step(token: Any, place: Any) -> Any:
        angles = place.float() * rates
        cos, sin = angles.cos(), angles.sin()

        def turned(x: Any) -> Any:
            a, b = x.chunk(2, -1)
            return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)

        x, is_future = table[token], torch.arange(room, device=device) > place
        here = place.view(1, 1, 1).expand(groups, 1, size)
        for block in blocks:
            h = norm(x, block["before"])
            q, k, v = ((h @ block[name].T).view(groups, -1, size) for name in "qkv")
            block["keys"].scatter_(1, here, turned(k))
            block["values"].scatter_(1, here, v)
            scores = (turned(q) @ block["keys"].mT / size**0.5).masked_fill(is_future, -np.inf)
            x = x + (scores.softmax(-1) @ block["values"]).reshape(1, -1) @ block["o"].T
            h = norm(x, block["between"])
            gate = h @ block["gate"].T
            x = x + (gate * gate.sigmoid() * (h @ block["up"].T)) @ block["down"].T
        return norm(x, last) @ table.T

    return step
