/* Allocations that are released together, with one check for failure after the last. */
#ifndef SSM_ARENA_H
#define SSM_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. `failed` stays set from the first allocation that fails. */
typedef struct {
    void *newest;
    bool failed;
} ssm_arena;

/* Zeroed memory, aligned for any vector and owned by the arena; NULL on failure. */
void *ssm_arena_alloc(ssm_arena *arena, size_t count, size_t size);

/* Releases everything and leaves the arena empty, ready for reuse. */
void ssm_arena_free(ssm_arena *arena);

#define SSM_NEW(arena, type, count) ((type *)ssm_arena_alloc(arena, count, sizeof(type)))

#endif
