/* Preloaded, it fails the C core's calloc once for each chain of calls that leads to it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { DEPTH = 4, SLOTS = 1000003 };

void *__libc_calloc(size_t count, size_t size);

bool armed; /* set by the test, and cleared by a failure */
static bool seen[SLOTS];

void *calloc(size_t count, size_t size)
{
    Dl_info caller;
    if (armed && dladdr(__builtin_return_address(0), &caller) &&
        strstr(caller.dli_fname, "sigssm/_core/")) {
        void *frames[DEPTH] = {0};
        backtrace(frames, DEPTH);
        uintptr_t slot = 0;
        for (int i = 0; i < DEPTH; i++) {
            slot = (slot * 31 + (uintptr_t)frames[i]) % SLOTS;
        }
        if (!seen[slot]) {
            seen[slot] = true;
            armed = false;
            return NULL;
        }
    }
    return __libc_calloc(count, size);
}
