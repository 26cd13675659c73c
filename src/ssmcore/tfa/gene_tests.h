/* Regresses each gene on some curves, beside a level for each batch. */
#ifndef SSM_TFA_GENE_TESTS_H
#define SSM_TFA_GENE_TESTS_H

#include "base/cpu.h"
#include "base/jobs.h"
#include "tfa/data.h"

enum { SSM_TFA_TESTS_A_JOB = 64 };

/* Weighted squares of the residuals, and their degrees of freedom. */
typedef struct {
    double squares, df;
} ssm_tfa_residual;

/* What a curve adds to a regression: its slope is along / length, and it explains along^2.
 * Both are 0 if the other curves already span it. */
typedef struct {
    double along, length;
} ssm_tfa_addition;

typedef struct {
    ssm_tfa_data data; /* data.links.factor_of gives each link's row of `curves` */
    double noise;      /* to weigh the known variances against */
    int batches;
    const int *batch_of;
    const double *curves; /* rows x times */
    /* A gene whose decoy_row is not -1 also tries each of data.links.factors curves from row
     * decoy_curves on, and writes that row of `decoys`. */
    const int *decoy_row, *decoy_curves;
    /* The first rows of `curves`. A gene takes as many as use half of its spare df. */
    int waves;
    ssm_tfa_residual *own, *with_waves; /* for each gene */
    ssm_tfa_addition *links;            /* each curve beside the gene's others */
    ssm_tfa_addition *decoys;
} ssm_tfa_gene_tests;

/* An ssm_job of a batch of type ssm_tfa_gene_tests. */
typedef int ssm_tfa_test_function(const void *batch, int64_t job, ssm_worker *worker);
SSM_DECLARE_VARIANTS(ssm_tfa_test_function, ssm_tfa_test);

static inline int ssm_tfa_tests_run(const ssm_tfa_gene_tests *tests, int threads,
                                    ssm_monitor *monitor)
{
    const int jobs = (tests->data.links.genes - 1) / SSM_TFA_TESTS_A_JOB + 1;
    return ssm_run_jobs(SSM_DISPATCH(ssm_tfa_test), tests, jobs, threads, monitor);
}

#endif
