"""NVIDIA's tensor cores, as one C function for each dtype and generation.

    mma(float *sums, const unsigned a[4], const unsigned b[2])

All 32 lanes of a warp call it together. It multiplies 16 rows by 8 columns, along 8 *words* of
depth, and adds the result to each lane's four `sums`. A word is 32 bits: two halves, or a TF32.
"""

from module0_operators.given.dtypes import DType

Capability = tuple[int, int]

NAMES = {DType.float16: "f16", DType.bfloat16: "bf16", DType.float32: "tf32"}
FIRST_WITH = {DType.float16: (7, 5), DType.bfloat16: (8, 0), DType.float32: (8, 0)}

# `bowdrill.hostgpu` has functions of the same names, which do what the manual says.
INSTRUCTION = """\
#ifdef __CUDA_ARCH__
__device__ void mma_{shape}_{name}(float *c, const unsigned *a, const unsigned *b) {{
    asm volatile("mma.sync.aligned.{shape}.row.col.f32.{name}.{name}.f32 "
        "{{%0, %1, %2, %3}}, {{{a}}}, {{{b}}}, {{%0, %1, %2, %3}};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : {inputs});
}}
#endif"""
HALVES = """\
#define for_tensor_cores(bits) (bits)
#define WORD_OF(low, high) ((unsigned short)(low) | (unsigned)(unsigned short)(high) << 16)"""
TF32 = """\
#ifdef __CUDA_ARCH__
__device__ unsigned cvt_rna_tf32(unsigned bits) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    return bits;
}
#endif
#define for_tensor_cores(bits) cvt_rna_tf32(bits)
#define WORD_OF(only, unused) cvt_rna_tf32(__float_as_uint(only))"""


def _instruction(shape: str, name: str, words: int) -> str:
    """An instruction takes so many words of the right factor, and twice as many of the left."""
    inputs = [f'"r"(a[{n}])' for n in range(2 * words)] + [f'"r"(b[{n}])' for n in range(words)]
    places = [f"%{4 + n}" for n in range(3 * words)]
    a, b = ", ".join(places[: 2 * words]), ", ".join(places[2 * words :])
    return INSTRUCTION.format(shape=shape, name=name, a=a, b=b, inputs=", ".join(inputs))


def definitions(dtype: DType, capability: Capability) -> list[str]:
    name = NAMES[dtype]
    if capability < (8, 0):  # Its instruction goes half as deep.
        instruction = _instruction("m16n8k8", name, 1)
        calls = f"mma_m16n8k8_{name}(sums, a, b); mma_m16n8k8_{name}(sums, a + 2, b + 1);"
    else:
        shape = "m16n8k16" if dtype.is_half else "m16n8k8"
        instruction, calls = _instruction(shape, name, 2), f"mma_{shape}_{name}(sums, a, b);"
    mma = f"__device__ void mma(float *sums, const unsigned *a, const unsigned *b) {{ {calls} }}"
    return "\n".join([HALVES if dtype.is_half else TF32, instruction, mma]).splitlines()
