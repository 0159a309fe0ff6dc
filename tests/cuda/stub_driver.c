/* A libcuda that keeps memory on the host, to be called by NVIDIA's real bindings. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define STREAM ((void *)0x57)
#define KERNEL ((void *)0x4b)
#define REQUIRE(condition) return (condition) ? 0 : 1 /* CUDA_ERROR_INVALID_VALUE */

int cuInit(unsigned flags) { REQUIRE(flags == 0); }
int cuDriverGetVersion(int *version) { *version = 13090; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Stub"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 8 : 6; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = (void *)1; return 0; }
int cuCtxSetCurrent(void *context) { REQUIRE(context == (void *)1); }
int cuStreamCreate(void **stream, unsigned flags) { *stream = STREAM; REQUIRE(flags == 1); }
int cuStreamSynchronize(void *stream) { REQUIRE(stream == STREAM); }
int cuMemAlloc(void **address, size_t size) { return size < 1 << 20 ? !(*address = malloc(size)) : 2; }
int cuMemFree(void *address) { free(address); return 0; }
int cuMemcpyHtoDAsync(void *to, void *from, size_t size, void *stream) {
    memcpy(to, from, size);
    REQUIRE(stream == STREAM);
}
int cuMemcpyDtoHAsync(void *to, void *from, size_t size, void *stream) {
    return cuMemcpyHtoDAsync(to, from, size, stream);
}
int cuModuleLoadData(char **module, char *image) { *module = image; REQUIRE(!memcmp(image, "\177ELF", 4)); }
int cuModuleGetFunction(void **kernel, void *module, char *name) { *kernel = KERNEL; REQUIRE(strstr(name, "put")); }

/* Does what the kernel `put` does for a float32: its parameters are an array's seven, then a value. */
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void *stream, void **parameters, void **extra) {
    **(float **)parameters[4] = *(float *)parameters[7];
    REQUIRE(kernel == KERNEL && gx * gy * gz * bx * by * bz == 1 && stream == STREAM && !extra);
}

#define FIND(function) if (!strcmp(name, #function)) *found = (void *)function;
int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
    *found = NULL;
    FIND(cuInit) FIND(cuDriverGetVersion) FIND(cuDeviceGet) FIND(cuDeviceGetName)
    FIND(cuDeviceGetAttribute) FIND(cuDevicePrimaryCtxRetain) FIND(cuCtxSetCurrent)
    FIND(cuStreamCreate) FIND(cuStreamSynchronize) FIND(cuMemAlloc) FIND(cuMemFree)
    FIND(cuMemcpyHtoDAsync) FIND(cuMemcpyDtoHAsync) FIND(cuModuleLoadData)
    FIND(cuModuleGetFunction) FIND(cuLaunchKernel)
    return 0;
}
