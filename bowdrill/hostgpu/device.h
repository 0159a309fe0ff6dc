/* The few names of CUDA and HIP that generated kernels use, for a plain C compiler. */
#define _XOPEN_SOURCE 700
#include <math.h>
#include <stdbool.h>

#define __global__ static
#define __device__ static
#define __shared__ static /* Blocks run one after another, so they can all use the same. */
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define atomicAdd(place, x) (atomics++, *(place) += (x))

static unsigned __float_as_uint(float x) { return (union { float x; unsigned n; }){.x = x}.n; }
static float __uint_as_float(unsigned n) { return (union { float x; unsigned n; }){.n = n}.x; }

static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;
static long long atomics, *words;
static unsigned barriers; /* That the running block has passed. */
static void run_thread(void); /* Calls the kernel with `words`. */

#ifndef BARRIERS

static bool run_block(void) {
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) run_thread();
    return true;
}

#else /* Each thread has its own stack, and runs until it must wait. Then the next has a turn. */

#include <ucontext.h>
enum { MOST_THREADS = 256, LANES = 32 };
enum State { RETURNED, AT_BARRIER, WAITING_FOR_WARP };
static ucontext_t scheduler;
static struct { ucontext_t context; enum State state; char stack[1 << 16]; } fibres[MOST_THREADS];

static void stand_aside(enum State state) {
    fibres[threadIdx.x].state = state;
    swapcontext(&fibres[threadIdx.x].context, &scheduler);
}

static void __syncthreads(void) { stand_aside(AT_BARRIER); }

static bool are_alike(unsigned first, unsigned end) {
    for (unsigned n = first; n < end; n++)
        if (fibres[n].state != fibres[first].state) return false;
    return true;
}

/* Runs a warp's lanes up to their next barrier. Returns whether they stayed together. */
static bool run_warp(unsigned first) {
    unsigned end = first + LANES < blockDim.x ? first + LANES : blockDim.x;
    do {
        for (threadIdx.x = first; threadIdx.x < end; threadIdx.x++) {
            fibres[threadIdx.x].state = RETURNED;
            swapcontext(&scheduler, &fibres[threadIdx.x].context);
        }
        if (!are_alike(first, end)) return false;
    } while (fibres[first].state == WAITING_FOR_WARP);
    return true;
}

static bool run_block(void) {
    for (unsigned n = 0; n < blockDim.x; n++) {
        ucontext_t *context = &fibres[n].context;
        getcontext(context);
        context->uc_stack.ss_sp = fibres[n].stack;
        context->uc_stack.ss_size = sizeof fibres[n].stack;
        context->uc_link = &scheduler;
        makecontext(context, run_thread, 0);
    }
    for (barriers = 0;; barriers++) {
        for (unsigned first = 0; first < blockDim.x; first += LANES)
            if (!run_warp(first)) return false;
        if (!are_alike(0, blockDim.x)) return false;
        if (fibres[0].state == RETURNED) return true;
    }
}

#endif

/* Runs every `step`th block. Returns the number of atomics, or -1 if a block's threads parted. */
long long launch(unsigned across, unsigned down, unsigned threads, unsigned step, long long *given) {
    gridDim.x = across, gridDim.y = down, blockDim.x = threads, words = given, atomics = 0;
    for (blockIdx.y = 0; blockIdx.y < down; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < across; blockIdx.x += step)
            if (!run_block()) return -1;
    return atomics;
}
