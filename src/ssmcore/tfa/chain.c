#include "tfa/chain.h"

#include <math.h>

ssm_tfa_chain *ssm_tfa_chains(ssm_arena *arena, const ssm_tfa_data *data)
{
    const int times = data->times;
    ssm_tfa_chain *chains = SSM_NEW(arena, ssm_tfa_chain, SSM_TFA_CHAINS);
    double *rows = SSM_NEW(arena, double, (size_t)2 * times * SSM_TFA_CHAINS);
    for (int i = 0; !arena->failed && i < SSM_TFA_CHAINS; i++, rows += 2 * times) {
        ssm_tfa_chain *chain = &chains[i];
        *chain = (ssm_tfa_chain){times, rows, rows + times, 0};
        chain->diagonal[0] = 1;
        for (int t = 1; t < times; t++) {
            const double rho = pow((double)i / SSM_TFA_CHAINS, data->gaps[t]);
            const double variance = 1 - rho * rho;
            chain->diagonal[t - 1] += rho * rho / variance;
            chain->diagonal[t] = 1 / variance;
            chain->below[t] = -rho / variance;
            chain->log_det += log(variance);
        }
    }
    return chains;
}

ssm_tfa_curve *ssm_tfa_curves(ssm_arena *arena, const ssm_tfa_data *data)
{
    const size_t stride = ssm_tfa_padded(data->times);
    ssm_tfa_curve *curves = SSM_NEW(arena, ssm_tfa_curve, data->links.factors);
    double *rows = SSM_NEW(arena, double, 3 * stride * data->links.factors);
    for (int j = 0; !arena->failed && j < data->links.factors; j++, rows += 3 * stride) {
        curves[j] = (ssm_tfa_curve){rows, rows + stride, rows + 2 * stride};
    }
    return curves;
}

double ssm_tfa_roughness(const ssm_tfa_chain *chain, const ssm_tfa_curve *c)
{
    const double *m = c->mean;
    double sum = chain->diagonal[0] * (m[0] * m[0] + c->variance[0]);
    for (int t = 1; t < chain->times; t++) {
        sum += chain->diagonal[t] * (m[t] * m[t] + c->variance[t]) +
               2 * chain->below[t] * (m[t] * m[t - 1] + c->lag[t]);
    }
    return sum;
}

double ssm_tfa_chain_posterior(const ssm_tfa_chain *chain, const double *precision,
                               const double *pull, const ssm_tfa_curve *c)
{
    double S = 0, mean = 0, det = 1, log_det = 0;
    for (int t = 0; t < chain->times; t++) {
        const double B = chain->below[t];
        c->variance[t] = S = 1 / (chain->diagonal[t] + precision[t] - B * B * S);
        c->mean[t] = mean = S * (pull[t] - B * mean);
        if ((det *= S) < 1e-200) {
            log_det += log(det);
            det = 1;
        }
    }
    for (int t = chain->times - 1; t > 0; t--) {
        const double G = -c->variance[t - 1] * chain->below[t];
        c->mean[t - 1] += G * c->mean[t];
        c->lag[t] = G * c->variance[t];
        c->variance[t - 1] += G * c->lag[t];
    }
    return log_det + log(det);
}
