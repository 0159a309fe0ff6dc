/* A libcuda (with -DCUDA) or a libamdhip64 that keeps memory on the host. As on a GPU, work is only
   queued until something waits for it. A "compiled image" is the number of a kernel's parameters
   and how many of those are pointers, then the path of its build for the host. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STREAM ((void *)0x5700000057)
#define REQUIRE(condition) if (!(condition)) return 1 /* An invalid value. */

typedef struct { int count, pointers; long long (*launch)(unsigned, unsigned, unsigned, unsigned, long long *); } Kernel;
typedef struct { Kernel *kernel; unsigned x, y, threads; long long *words; void *to, *from; size_t size; } Work;
typedef struct { int length; Work work[1 << 12]; } Queue;
static Queue queue, *captured;
int launches, replays, graphs; /* For the test to read. */

static int add(Work work, void *stream) {
    Queue *to = captured ? captured : &queue;
    REQUIRE(stream == STREAM && to->length < 1 << 12 && (work.kernel || !captured));
    to->work[to->length++] = work;
    return 0;
}
static int finish(void *stream) {
    REQUIRE(stream == STREAM && !captured);
    for (Work *w = queue.work; w < queue.work + queue.length; w++)
        w->kernel ? (void)w->kernel->launch(w->x, w->y, w->threads, 1, w->words) : (void)memmove(w->to, w->from, w->size);
    return queue.length = 0;
}
static void *duplicate(const void *from, size_t size) { return memcpy(malloc(size), from, size); }
static int copy(void *to, void *from, size_t size, void *stream) { return add((Work){.to = to, .from = from, .size = size}, stream); }
static int upload(void *to, void *from, size_t size, void *stream) { return copy(to, duplicate(from, size), size, stream); }
static int allocate(void **address, size_t size) { return size < 1 << 24 ? !(*address = malloc(size)) : 2; }
static int release(void *address) { REQUIRE(!queue.length); free(address); return 0; }
static int create(void **stream, unsigned flags) { *stream = STREAM; return flags != 1; }
static int load(void **module, const char *image) {
    Kernel kernel = {atoi(image), atoi(strchr(image, ' ')), dlsym(dlopen(strchr(image, '/'), RTLD_NOW), "launch")};
    *module = duplicate(&kernel, sizeof kernel);
    return !kernel.launch;
}
static int find(void **kernel, void *module, const char *name) { *kernel = module; return !!strcmp(name, "kernel"); }

#ifdef CUDA

static int nothing(void) { return 0; }
static int version(int *number) { *number = 13090; return 0; }
static int device(int *number, int ordinal) { return *number = ordinal; }
static int name(char *text, int length, int device) { strcpy(text, "Stub"); return 0; }
static int attribute(int *value, int which, int device) { *value = 8; return 0; }
static int launch(Kernel *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                  unsigned bz, unsigned shared, void *stream, long long **parameters, void **extra) {
    REQUIRE(gx && gy && gz * by * bz == 1 && !shared && !extra);
    long long *words = malloc(8 * kernel->count);
    for (int n = 0; n < kernel->count; n++) words[n] = n < kernel->pointers ? *parameters[n] : *(int *)parameters[n];
    launches++;
    return add((Work){kernel, gx, gy, bx, words}, stream);
}
static int begin(void *stream, int mode) { REQUIRE(stream == STREAM && !captured); return !(captured = calloc(1, sizeof queue)); }
static int end(void *stream, Queue **graph) { REQUIRE(captured); *graph = captured, captured = NULL; graphs++; return 0; }
static int instantiate(Queue **ready, Queue *graph, uint64_t flags) { *ready = duplicate(graph, sizeof queue); graphs++; return !!flags; }
static int destroy(Queue *graph) { free(graph); graphs--; return 0; }
static int replay(Queue *graph, void *stream) {
    for (int n = 0; n < graph->length; n++) REQUIRE(!add(graph->work[n], stream));
    replays++;
    return 0;
}

#define IS(text, function) if (!strcmp(wanted, #text)) *found = (void *)function;
int cuGetProcAddress_v2(const char *wanted, void **found, int release_number, uint64_t flags, int *status) {
    *found = NULL;
    IS(cuInit, nothing) IS(cuDriverGetVersion, version) IS(cuDeviceGet, device) IS(cuDeviceGetName, name)
    IS(cuDeviceGetAttribute, attribute) IS(cuDevicePrimaryCtxRetain, nothing) IS(cuCtxSetCurrent, nothing)
    IS(cuStreamCreate, create) IS(cuStreamSynchronize, finish) IS(cuMemAlloc, allocate) IS(cuMemFree, release)
    IS(cuMemcpyHtoDAsync, upload) IS(cuMemcpyDtoHAsync, copy) IS(cuMemcpyDtoDAsync, copy)
    IS(cuModuleLoadData, load) IS(cuModuleGetFunction, find) IS(cuLaunchKernel, launch)
    IS(cuStreamBeginCapture, begin) IS(cuStreamEndCapture, end) IS(cuGraphInstantiateWithFlags, instantiate)
    IS(cuGraphLaunch, replay) IS(cuGraphDestroy, destroy) IS(cuGraphExecDestroy, destroy)
    return 0;
}

#else /* With AMD's own header, so the compiler checks each signature and constant against it. */

#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
_Static_assert(hipErrorOutOfMemory == 2 && hipStreamNonBlocking == 1, "as the driver assumes");

hipError_t hipInit(unsigned flags) { return flags; }
hipError_t hipRuntimeGetVersion(int *version) { *version = HIP_VERSION; return 0; }
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    strcpy(properties->name, "Stub gfx9"), strcpy(properties->gcnArchName, "gfx90a:sramecc+:xnack-");
    return device;
}
hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) { return create((void **)stream, flags); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return finish(stream); }
hipError_t hipMalloc(void **address, size_t size) { return allocate(address, size); }
hipError_t hipFree(void *address) { return release(address); }
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, void *from, size_t size, hipStream_t stream) { return upload(to, from, size, stream); }
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size, hipStream_t stream) { return copy(to, from, size, stream); }
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size, hipStream_t stream) { return copy(to, from, size, stream); }
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) { return load((void **)module, image); }
hipError_t hipModuleGetFunction(hipFunction_t *kernel, hipModule_t module, const char *name) { return find((void **)kernel, module, name); }
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                                 unsigned bz, unsigned shared, hipStream_t stream, void **parameters, void **extra) {
    Kernel *kernel = (Kernel *)function;
    REQUIRE(gx && gy && gz * by * bz == 1 && !shared && !parameters && *(size_t *)extra[3] == 4 * (kernel->count + kernel->pointers));
    REQUIRE(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END);
    launches++;
    long long *words = malloc(8 * kernel->count);
    for (int n = 0; n < kernel->count; n++)
        words[n] = n < kernel->pointers ? ((long long *)extra[1])[n] : ((int *)extra[1])[n + kernel->pointers];
    return add((Work){kernel, gx, gy, bx, words}, stream);
}

#endif
