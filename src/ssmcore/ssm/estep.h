/* The E-step: a sweep over the genes, on threads if the data is large, and then the smoother. */
#ifndef SSM_ESTEP_H
#define SSM_ESTEP_H

#include "ssm/smoother.h"
#include "ssm/sweep.h"

/* The parameters in the standardised units of the panels. */
typedef struct {
    double *genes;    /* see sweep.h */
    double *dynamics; /* F, then mu */
} ssm_point;

typedef struct {
    const ssm_panels *panels;
    int k, threads;
    int chunks; /* fixed by the data and summed in order, so no result depends on `threads` */
    double *sums, *chunk_sums, *scratch;
    double *initial_precision; /* k x k: the identity, unless the caller changes it */
    ssm_smoother *smoother;
    ssm_moments moments;
} ssm_estep;

/* How many threads one fit of this size can keep busy. */
int ssm_estep_useful_threads(const ssm_data *data, int k);

/* `data` and `panels` must outlive it. */
int ssm_estep_init(ssm_estep *estep, ssm_arena *arena, const ssm_data *data,
                   const ssm_panels *panels, int k, int threads);

/* Fills estep->sums. */
void ssm_estep_sweep(ssm_estep *estep, const ssm_sweep *sweep);

/* After a sweep that gathered: fills estep->moments and `paths` (which may be NULL), and returns
 * the log-likelihood with the states shrunk by `shrinkage`. Not finite on a numerical failure. */
double ssm_estep_smooth(ssm_estep *estep, const ssm_point *point, double shrinkage,
                        const ssm_paths *paths);

ssm_point ssm_point_new(ssm_arena *arena, const ssm_panels *panels, int k);

/* Neither touches parameters->mean. */
void ssm_point_load(const ssm_point *point, const ssm_panels *panels, int k,
                    const ssm_parameters *parameters);
void ssm_point_store(const ssm_point *point, const ssm_panels *panels, int k,
                     const ssm_parameters *parameters);

/* Applies a model to data: the states' paths, and the log-likelihood less the term
 * series x log det(initial_precision) / 2. */
int ssm_apply(const ssm_data *data, int k, const ssm_parameters *parameters,
              const double *initial_precision, const ssm_paths *paths, double *loglik);

#endif
