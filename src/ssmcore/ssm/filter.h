/* The states given only a series' past, from the smoother's partial moments. */
#ifndef SSM_FILTER_H
#define SSM_FILTER_H

#include "ssm/model.h"

/* series x steps x k (x k) */
typedef struct {
    double *mean, *covariance;
} ssm_gaussians;

typedef struct {
    int steps;               /* at least the data's; the rest are forecasts */
    ssm_gaussians predicted; /* given the samples on earlier steps */
    ssm_gaussians filtered;  /* given those on the step too */
} ssm_filtered;

int ssm_filter(const ssm_data *data, int k, const double *F, const double *mu,
               const double *initial_covariance, const ssm_paths *paths, const ssm_filtered *out);

#endif
