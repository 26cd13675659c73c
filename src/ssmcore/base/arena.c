#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum { ALIGNMENT = 64 };

void *ssm_arena_alloc(ssm_arena *arena, size_t count, size_t size)
{
    /* Each block opens with a link to the one before it. */
    const size_t overhead = sizeof(void *) + ALIGNMENT - 1;
    const bool fits = size == 0 || count <= (PTRDIFF_MAX - overhead) / size;
    void **block = fits && !arena->failed ? calloc(1, count * size + overhead) : NULL;
    if (block == NULL) {
        arena->failed = true;
        return NULL;
    }
    *block = arena->newest;
    arena->newest = block;
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start & (ALIGNMENT - 1));
}

void ssm_arena_free(ssm_arena *arena)
{
    while (arena->newest != NULL) {
        void **block = arena->newest;
        arena->newest = *block;
        free(block);
    }
    arena->failed = false;
}
