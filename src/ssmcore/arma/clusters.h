/* k-means: a job is one restart of Lloyd's algorithm from k-means++ centres. */
#ifndef SSM_ARMA_CLUSTERS_H
#define SSM_ARMA_CLUSTERS_H

#include "base/jobs.h"

typedef struct {
    int count, dimensions;
    const double *points; /* count x dimensions */
    int clusters, restarts;
    uint64_t seed;
    int *labels;     /* restarts x count; some go unused if there are too few distinct points */
    double *scatter; /* of each restart: the sum of squared distances to the centres */
} ssm_arma_clusters;

int ssm_arma_clusters_run(const ssm_arma_clusters *task, int threads, ssm_monitor *monitor);

#endif
