/* NVIDIA's `mma.sync` instructions, for a warp of fibres.

   Each lane holds a few elements of each matrix. Where those lie is from the PTX manual's sections
   "Matrix Fragments for mma.m16n8k8" and "... mma.m16n8k16 with floating point type". They are
   spelt out element by element, as there, and share nothing with the kernels that they check. */
#define GROUP ((int)threadIdx.x % LANES >> 2)
#define MEMBER ((int)threadIdx.x % 4)

static float left_matrix[16][16], right_matrix[16][8];

static float half_at(const unsigned *registers, int i, bool is_bfloat16) {
    unsigned bits = registers[i / 2] >> i % 2 * 16 & 0xFFFF;
    if (is_bfloat16) return __uint_as_float(bits << 16);
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static void add_warp_product(float *c, int depth) {
    stand_aside(WAITING_FOR_WARP); /* Until every lane has given its elements. */
    for (int i = 0; i < 4; i++) {
        int row = i < 2 ? GROUP : GROUP + 8, column = MEMBER * 2 + (i & 1);
        for (int k = 0; k < depth; k++) c[i] += left_matrix[row][k] * right_matrix[k][column];
    }
    stand_aside(WAITING_FOR_WARP); /* Until none needs them. */
}

static void mma_m16n8k8_f16(float *c, const unsigned *a, const unsigned *b) {
    for (int i = 0; i < 4; i++)
        left_matrix[i < 2 ? GROUP : GROUP + 8][MEMBER * 2 + (i & 1)] = half_at(a, i, false);
    for (int i = 0; i < 2; i++) right_matrix[MEMBER * 2 + i][GROUP] = half_at(b, i, false);
    add_warp_product(c, 8);
}

static void mma_m16n8k16(float *c, const unsigned *a, const unsigned *b, bool is_bfloat16) {
    for (int i = 0; i < 8; i++) {
        int row = i < 2 || (4 <= i && i < 6) ? GROUP : GROUP + 8;
        left_matrix[row][MEMBER * 2 + (i & 1) + (i >= 4 ? 8 : 0)] = half_at(a, i, is_bfloat16);
    }
    for (int i = 0; i < 4; i++)
        right_matrix[MEMBER * 2 + (i & 1) + (i >= 2 ? 8 : 0)][GROUP] = half_at(b, i, is_bfloat16);
    add_warp_product(c, 16);
}

#define mma_m16n8k16_f16(c, a, b) mma_m16n8k16(c, a, b, false)
#define mma_m16n8k16_bf16(c, a, b) mma_m16n8k16(c, a, b, true)

/* The hardware ignores the last 13 bits of a float32. */
static float tf32(unsigned bits) { return __uint_as_float(bits >> 13 << 13); }

static void mma_m16n8k8_tf32(float *c, const unsigned *a, const unsigned *b) {
    for (int i = 0; i < 4; i++)
        left_matrix[i == 0 || i == 2 ? GROUP : GROUP + 8][i < 2 ? MEMBER : MEMBER + 4] = tf32(a[i]);
    for (int i = 0; i < 2; i++) right_matrix[i ? MEMBER + 4 : MEMBER][GROUP] = tf32(b[i]);
    add_warp_product(c, 8);
}

static unsigned cvt_rna_tf32(unsigned bits) { /* To the nearest, and in a tie away from zero. */
    return isfinite(__uint_as_float(bits)) ? (bits + (1 << 12)) >> 13 << 13 : bits;
}

#undef GROUP
#undef MEMBER
