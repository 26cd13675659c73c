/* Expression and the binding network, as every model of activity takes them. */
#ifndef SSM_TFA_DATA_H
#define SSM_TFA_DATA_H

/* Gene n has links first[n] to first[n + 1] - 1. */
typedef struct {
    int genes, factors;
    const int *first;
    const int *factor_of;
    const double *weight;
} ssm_tfa_links;

typedef struct {
    ssm_tfa_links links;
    int samples, times;
    const double *values;    /* genes x samples, NaN where missing; their variance is near 1 */
    const double *variances; /* known measurement variances, like values; or NULL */
    const int *time_of;      /* of each sample */
    const double *gaps;      /* from the time before, in typical steps; gaps[0] is not used */
} ssm_tfa_data;

/* Keeps a model finite on data that it fits exactly. */
#define SSM_TFA_LEAST_NOISE 1e-6

/* The length of a row that is padded with zeros to whole vectors, on any processor. */
static inline int ssm_tfa_padded(int count)
{
    return (count + 7) / 8 * 8;
}

#endif
