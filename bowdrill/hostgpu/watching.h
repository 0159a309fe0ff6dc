/* Logs each access of a kernel that `watching.py` has rewritten. */
#include <stdlib.h>

struct Access { long long offset; int site, size, block, thread, round, is_outside; } *log_entries;
long long log_length, array_bytes[64]; /* The caller fills in those of the operands. */
static long long log_room;

static void *watch(int site, const volatile void *place, int size, const void *array, long long bytes) {
    static __align__(16) char nowhere[64];
    if (log_length == log_room) {
        log_room = 2 * log_room + 4096;
        log_entries = realloc(log_entries, log_room * sizeof *log_entries);
    }
    long long offset = (const char *)place - (const char *)array;
    bool is_outside = offset < 0 || offset + size > bytes;
    struct Access entry = {offset, site, size, blockIdx.x, threadIdx.x, barriers, is_outside};
    log_entries[log_length++] = entry;
    return is_outside || (long long)place % size ? nowhere : (void *)place;
}

#define WATCHED(site, x, array, bytes) (*(__typeof__(x) *)watch(site, &(x), sizeof(x), array, bytes))

void forget_log(void) {
    free(log_entries);
    log_entries = 0, log_length = log_room = 0;
}
