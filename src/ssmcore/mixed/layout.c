#include "mixed/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum { MOST_SUBJECTS = 256 }; /* in a pattern, which bounds the derivatives' scratch */

/* A subject's observed rows. */
typedef struct {
    ssm_visits visits;
    int group, random, width;
    const int *row, *column;
    const double *entry;
} subject;

static int compare_patterns(const subject *a, const subject *b)
{
    const size_t n = a->visits.n;
    int order = a->group != b->group ? a->group - b->group : a->visits.n - b->visits.n;
    order = order ? order : memcmp(a->visits.level, b->visits.level, sizeof(int) * n);
    return order ? order : memcmp(a->visits.z, b->visits.z, sizeof(double) * n * a->random);
}

static int compare_blocks(const subject *a, const subject *b)
{
    const size_t entries = (size_t)a->visits.n * a->width;
    int order = compare_patterns(a, b);
    order = order ? order : memcmp(a->column, b->column, sizeof(int) * entries);
    return order ? order : memcmp(a->entry, b->entry, sizeof(double) * entries);
}

static int compare_subjects(const void *first, const void *second)
{
    const subject *a = first, *b = second;
    const int order = compare_blocks(a, b);
    return order ? order : a->row[0] - b->row[0];
}

/* The subjects that have a value, in order of pattern and block; NULL without memory. */
static subject *observed_subjects(ssm_arena *arena, const ssm_mixed_design *d,
                                  const ssm_structure *s, const double *y, int *count)
{
    const size_t rows = d->first[d->subjects], width = d->width, random = s->random;
    subject *subjects = SSM_NEW(arena, subject, d->subjects);
    int *row = SSM_NEW(arena, int, rows * (2 + width)), kept = 0;
    double *z = SSM_NEW(arena, double, rows *(random + width));
    if (arena->failed) {
        return NULL;
    }
    int *level = row + rows, *column = level + rows;
    double *entry = z + rows * random;
    const bool timeless = s->kind == SSM_IND || s->kind == SSM_CS;
    *count = 0;
    for (int i = 0; i < d->subjects; i++) {
        const int start = kept;
        for (int r = d->first[i]; r < d->first[i + 1]; r++) {
            if (!isnan(y[r])) {
                row[kept] = r;
                level[kept] = timeless ? 0 : d->level[r];
                memcpy(z + kept * random, d->z + r * random, sizeof(double) * random);
                memcpy(column + kept * width, d->column + r * width, sizeof(int) * width);
                memcpy(entry + kept * width, d->entry + r * width, sizeof(double) * width);
                kept++;
            }
        }
        if (kept > start) {
            subjects[(*count)++] = (subject){
                .visits = {kept - start, level + start, d->time, z + start * random},
                .group = s->groups > 1 ? d->group[i] : 0,
                .random = s->random,
                .width = d->width,
                .row = row + start,
                .column = column + start * width,
                .entry = entry + start * width,
            };
        }
    }
    qsort(subjects, *count, sizeof(subject), compare_subjects);
    return subjects;
}

/* The unused ends of the arrays that blocks point into. */
typedef struct {
    int *column, *first, *visit;
    double *entry;
    int *places; /* p, zero between blocks */
} storage;

/* A counting sort of one subject's entries by column. */
static ssm_block block_of(const subject *one, int p, storage *room)
{
    ssm_block block = {0, 0, room->column, room->first, room->visit, room->entry};
    const int entries = one->visits.n * one->width;
    int used = 0;
    for (int e = 0; e < entries; e++) {
        if (one->column[e] >= 0) {
            room->places[one->column[e]]++;
        }
    }
    for (int c = 0; c < p; c++) {
        if (room->places[c] > 0) {
            room->column[block.columns] = c;
            room->first[block.columns] = used;
            used += room->places[c];
            room->places[c] = room->first[block.columns++];
        }
    }
    room->first[block.columns] = used;
    for (int e = 0; e < entries; e++) {
        if (one->column[e] >= 0) {
            const int place = room->places[one->column[e]]++;
            room->visit[place] = e / one->width;
            room->entry[place] = one->entry[e];
        }
    }
    memset(room->places, 0, sizeof(int) * p);
    room->column += block.columns;
    room->first += block.columns + 1;
    room->visit += used;
    room->entry += used;
    return block;
}

int ssm_mixed_lay_out(ssm_mixed_layout *layout, ssm_arena *arena, const ssm_mixed_design *design,
                      const ssm_structure *s, const double *y)
{
    const size_t rows = design->first[design->subjects], entries = rows * design->width;
    *layout = (ssm_mixed_layout){.columns = design->columns};
    const subject *subjects = observed_subjects(arena, design, s, y, &layout->subjects);
    layout->pattern = SSM_NEW(arena, ssm_pattern, layout->subjects);
    layout->row = SSM_NEW(arena, int, rows);
    ssm_block *blocks = SSM_NEW(arena, ssm_block, layout->subjects);
    storage room = {SSM_NEW(arena, int, entries), SSM_NEW(arena, int, entries + layout->subjects),
                    SSM_NEW(arena, int, entries), SSM_NEW(arena, double, entries),
                    SSM_NEW(arena, int, design->columns)};
    if (arena->failed) {
        return SSM_ERR_NO_MEMORY;
    }
    ssm_pattern *pattern = NULL;
    for (int i = 0, block_count = 0; i < layout->subjects; i++) {
        const subject *one = &subjects[i];
        const int n = one->visits.n;
        if (i == 0 || pattern->count == MOST_SUBJECTS || compare_patterns(one - 1, one) != 0) {
            pattern = &layout->pattern[layout->patterns++];
            *pattern =
                (ssm_pattern){one->visits, one->group, 0, 0, blocks + block_count, layout->values};
        }
        if (pattern->count == 0 || compare_blocks(one - 1, one) != 0) {
            blocks[block_count++] = block_of(one, design->columns, &room);
            pattern->blocks++;
        }
        blocks[block_count - 1].count++;
        pattern->count++;
        memcpy(layout->row + layout->values, one->row, sizeof(int) * n);
        layout->values += n;
        layout->longest = n > layout->longest ? n : layout->longest;
        layout->fullest =
            n * pattern->count > layout->fullest ? n * pattern->count : layout->fullest;
    }
    return SSM_OK;
}

/* X[:, c]' v. */
static inline double column_times(const ssm_block *block, int c, const double *v)
{
    double sum = 0;
    for (int e = block->first[c]; e < block->first[c + 1]; e++) {
        sum += block->entry[e] * v[block->visit[e]];
    }
    return sum;
}

/* v += factor X[:, c]. */
static inline void add_column(const ssm_block *block, int c, double factor, double *v)
{
    for (int e = block->first[c]; e < block->first[c + 1]; e++) {
        v[block->visit[e]] += factor * block->entry[e];
    }
}

static inline void add_multiple(int n, double factor, const double *restrict x, double *restrict y)
{
    for (int j = 0; j < n; j++) {
        y[j] += factor * x[j];
    }
}

void ssm_add_sandwich(const ssm_pattern *pattern, int p, const double *T, double *scratch,
                      double *out)
{
    const int n = pattern->visits.n;
    for (const ssm_block *block = pattern->block; block < pattern->block + pattern->blocks;
         block++) {
        for (int c = 0; c < block->columns; c++) {
            /* T X[:, c], which for a lone entry is a multiple of a row of T. */
            const int first = block->first[c], end = block->first[c + 1];
            const double *product = T + block->visit[first] * n;
            double factor = block->count * block->entry[first];
            if (end - first > 1) {
                memset(scratch, 0, sizeof(double) * n);
                for (int e = first; e < end; e++) {
                    add_multiple(n, block->entry[e], T + block->visit[e] * n, scratch);
                }
                product = scratch;
                factor = block->count;
            }
            double *row = out + (size_t)block->column[c] * p;
            for (int d = 0; d <= c; d++) {
                row[block->column[d]] += factor * column_times(block, d, product);
            }
        }
    }
}

void ssm_leverages(const ssm_pattern *pattern, int p, const double *C, double *scratch, double *out)
{
    const int n = pattern->visits.n;
    memset(out, 0, sizeof(double) * n * n);
    for (const ssm_block *block = pattern->block; block < pattern->block + pattern->blocks;
         block++) {
        for (int c = 0; c < block->columns; c++) {
            const double *row = C + (size_t)block->column[c] * p;
            memset(scratch, 0, sizeof(double) * n);
            for (int d = 0; d < c; d++) {
                add_column(block, d, row[block->column[d]], scratch);
            }
            add_column(block, c, row[block->column[c]] / 2, scratch);
            for (int e = block->first[c]; e < block->first[c + 1]; e++) {
                add_multiple(n, block->count * block->entry[e], scratch, out + block->visit[e] * n);
            }
        }
    }
    /* That was the part from C's lower triangle. */
    for (int j = 0; j < n; j++) {
        for (int k = 0; k <= j; k++) {
            out[j * n + k] = out[k * n + j] = out[j * n + k] + out[k * n + j];
        }
    }
}

void ssm_add_scores(const ssm_pattern *pattern, const double *values, double *scratch, double *out)
{
    const int n = pattern->visits.n;
    for (const ssm_block *block = pattern->block; block < pattern->block + pattern->blocks;
         block++) {
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int i = 0; i < block->count; i++) {
                sum += values[i * n + j];
            }
            scratch[j] = sum;
        }
        values += block->count * n;
        for (int c = 0; c < block->columns; c++) {
            out[block->column[c]] += column_times(block, c, scratch);
        }
    }
}

void ssm_residuals(const ssm_pattern *pattern, const double *y, const double *beta, double *scratch,
                   double *out)
{
    const int n = pattern->visits.n;
    for (const ssm_block *block = pattern->block; block < pattern->block + pattern->blocks;
         block++) {
        memset(scratch, 0, sizeof(double) * n);
        for (int c = 0; c < block->columns; c++) {
            add_column(block, c, beta[block->column[c]], scratch);
        }
        for (int i = 0; i < block->count; i++, y += n, out += n) {
            for (int j = 0; j < n; j++) {
                out[j] = y[j] - scratch[j];
            }
        }
    }
}
