/* The data as the kernels read it: standardised, in panels of genes that fill whole vectors. */
#ifndef SSM_PANELS_H
#define SSM_PANELS_H

#include "base/arena.h"
#include "ssm/model.h"

enum { SSM_PANEL = 32 }; /* genes */

typedef struct {
    int gene; /* within its panel */
    int sample;
} ssm_gap;

/* The last panel is filled with genes that have no values. */
typedef struct {
    int genes, samples, count;
    int rows;            /* the samples, rounded up to a multiple of 4 */
    const double *scale; /* genes; borrowed */
    double *values;      /* count x rows x SSM_PANEL; 0 where missing */
    double *observed;    /* a gene's number of values */
    double *squares;     /* a gene's sum of squares */
    ssm_gap *gaps;       /* the missing cells, by panel */
    size_t *first_gap;   /* count + 1 offsets into gaps */
    double constant;     /* the log-likelihood's terms in 2 pi and the scales */
} ssm_panels;

/* Packs (values - mean) / scale. */
int ssm_panels_init(ssm_panels *panels, ssm_arena *arena, const ssm_data *data, const double *mean,
                    const double *scale);

static inline bool ssm_panels_have_gaps(const ssm_panels *panels)
{
    return panels->first_gap[panels->count] > 0;
}

static inline int ssm_round_up(int n, int multiple)
{
    return (n + multiple - 1) / multiple * multiple;
}

/* Where an array of panels, each rows x SSM_PANEL, holds a gene's entry in a row. */
static inline size_t ssm_panel_index(int rows, int gene, int row)
{
    return ((size_t)(gene / SSM_PANEL) * rows + row) * SSM_PANEL + gene % SSM_PANEL;
}

/* Symmetric k x k matrices are packed as their lower triangle, row by row (i >= j)... */
static inline int ssm_packed(int i, int j)
{
    return i * (i + 1) / 2 + j;
}

/* ...and stored this far apart, so that each starts on a vector. */
static inline int ssm_packed_stride(int k)
{
    return ssm_round_up(ssm_packed(k, 0), 8);
}

#endif
