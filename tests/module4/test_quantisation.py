import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import tensor_of
from module4_nn import quantisation as task
from module4_nn.quantisation import (
    GROUP,
    from_bytes,
    from_nibbles,
    packed,
    to_bytes,
    to_nibbles,
    unpacked,
)

ROWS = st.lists(st.lists(st.integers(-300, 300), min_size=3, max_size=3), min_size=1, max_size=2)


@given(ROWS)
@example([[0, 0, 0], [1, -300, 2]])
def test_a_byte_is_the_nearest_and_the_largest_is_127(rows):
    weight = np.float32(rows)
    codes, scales = to_bytes(tensor_of(weight))
    expect((codes.dtype, scales.dtype), ("int8", "float32"), "the dtypes")
    expect(scales, np.abs(weight).max(1) / 127, "the scales")
    expect(np.abs(np.int64(codes.numpy())).max(1), 127 * weight.any(1), "each row's largest code")
    back = codes.numpy() * scales.numpy()[:, None]
    assert (abs(back - weight) <= 0.5001 * scales.numpy()[:, None]).all(), (
        "a code is not the nearest"
    )
    expect(from_bytes(codes, scales), back, "from_bytes")


def test_every_pair_of_codes_has_its_byte():
    low, high = (x.reshape(16, 16) - 8 for x in np.divmod(np.arange(256), 16))
    codes, pairs = np.hstack([low, high]), (low % 16 + high % 16 * 16).astype("uint8").view("int8")
    found = packed(tensor_of(codes))
    expect(found.dtype, "int8")
    expect(found.numpy()[7:9], pairs[7:9], "with low codes of -1 and 0, and high ones from -8 to 7")
    expect(found, pairs)
    expect(unpacked(tensor_of(pairs)), codes, "unpacked")


def test_the_furthest_weight_of_each_group_has_the_code_minus_eight():
    starts = [[8, -3.4, 3.6], [-16, 15.9, 1.2]], [[0, 0, 0], [-4, 4, 2]]
    weight = np.pad(np.float32(starts), [(0, 0), (0, 0), (0, GROUP - 3)]).reshape(2, -1)
    codes, scales = to_nibbles(tensor_of(weight))
    expect(scales, [[-1, 2], [0, -0.5]], "the scales")
    expect((codes.shape, codes.dtype), ((2, GROUP), "int8"), "the codes' shape and dtype")
    found = from_nibbles(codes, scales).numpy().reshape(2, 2, GROUP)[..., :3]
    expect(
        found, [[[8, -3, 4], [-16, 14, 2]], [[0, 0, 0], [-3.5, 4, 2]]], "each group's first three"
    )


def test_one_large_weight_spoils_only_its_own_group():
    weight = np.random.default_rng(0).uniform(-1, 1, (2, 2 * GROUP)).astype("float32")
    weight[0, 5] = 100
    errors = np.abs(from_nibbles(*to_nibbles(tensor_of(weight))).numpy() - weight).reshape(4, -1)
    assert errors[1:].max() <= 1 / 8, f"the groups' largest errors are {errors.max(1)}"


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
