#include "ssm/sweep.h"

#include <math.h>
#include <string.h>

#include "ssm/products.h"

typedef struct {
    const ssm_panels *data;
    const ssm_sweep *sweep;
    int k;
    int packed;      /* vectors in one packed k x k matrix, and */
    int stride;      /* between two of them */
    vec *weighted;   /* SSM_BLOCK panels of k rows: H / r */
    vec *covariates; /* k rows: Y E[x] */
    vec *fitted;     /* k rows: the loadings before the change of basis */
    vec *by_entry;   /* a packed matrix for each gene of a panel, with the genes across lanes */
    vec *by_gene;    /* the same, with the entries across lanes */
} workspace;

static inline vec *parameters(const workspace *w, const double *genes, int panel)
{
    return (vec *)genes + (size_t)panel * (w->k + 1) * ROW;
}

static inline const vec *values(const workspace *w, int panel)
{
    return (const vec *)w->data->values + (size_t)panel * w->data->rows * ROW;
}

static inline const vec *gene_row(const double *by_gene, int panel)
{
    return (const vec *)by_gene + (size_t)panel * ROW;
}

static inline bool has_gaps(const workspace *w, int panel)
{
    return w->data->first_gap[panel] < w->data->first_gap[panel + 1];
}

/* Each gene's sum of E[x x'] over the samples that it has, into by_entry. */
static void observed_scatter(const workspace *w, int panel)
{
    const ssm_regression *on = &w->sweep->regression;
    const int packed = w->packed, stride = w->stride;
    const ssm_gap *end = w->data->gaps + w->data->first_gap[panel + 1];
    vec *by_gene = w->by_gene, *by_entry = w->by_entry;
    memset(by_gene, 0, sizeof(vec) * SSM_PANEL * packed);
    for (int q = 0; q < packed; q++) {
        const vec *scatter = (const vec *)on->scatter + q;
        vec *lost = by_gene + q * SSM_PANEL;
        for (const ssm_gap *gap = w->data->gaps + w->data->first_gap[panel]; gap < end; gap++) {
            lost[gap->gene] += scatter[(ptrdiff_t)gap->sample * stride];
        }
        EACH_VECTOR(v) {
            vec_transpose(lost + v * LANES, 1, by_entry + q * LANES * ROW + v, ROW);
        }
    }
    for (int i = 0, k = w->k; i < k; i++) {
        for (int j = 0; j <= i; j++, by_entry += ROW) {
            const double total = on->total[i * k + j];
            EACH_VECTOR(v) {
                by_entry[v] = total - by_entry[v];
            }
        }
    }
}

/* Solves each gene's packed system for x, in place, by L D L'. The matrices end as L below the
 * diagonal and 1 / D on it. `scaled` is scratch of k rows. */
static void solve_each_gene(int k, vec *matrix, vec *x, vec *scaled)
{
    for (int i = 0; i < k; i++) {
        vec *row = matrix + ssm_packed(i, 0) * ROW;
        vec diagonal[ROW], side[ROW];
        EACH_VECTOR(v) {
            diagonal[v] = row[i * ROW + v];
            side[v] = x[i * ROW + v];
        }
        for (int j = 0; j < i; j++) {
            const vec *above = matrix + ssm_packed(j, 0) * ROW;
            vec entry[ROW];
            EACH_VECTOR(v) {
                entry[v] = row[j * ROW + v];
            }
            for (int l = 0; l < j; l++) {
                EACH_VECTOR(v) {
                    entry[v] -= scaled[l * ROW + v] * above[l * ROW + v];
                }
            }
            EACH_VECTOR(v) {
                const vec factor = entry[v] * above[j * ROW + v];
                scaled[j * ROW + v] = entry[v];
                row[j * ROW + v] = factor;
                diagonal[v] -= factor * entry[v];
                side[v] -= factor * x[j * ROW + v];
            }
        }
        EACH_VECTOR(v) {
            row[i * ROW + v] = 1 / diagonal[v];
            x[i * ROW + v] = side[v];
        }
    }
    for (int i = k - 1; i >= 0; i--) {
        vec solved[ROW];
        EACH_VECTOR(v) {
            solved[v] = x[i * ROW + v] * matrix[ssm_packed(i, i) * ROW + v];
        }
        for (int l = i + 1; l < k; l++) {
            EACH_VECTOR(v) {
                solved[v] -= matrix[ssm_packed(l, i) * ROW + v] * x[l * ROW + v];
            }
        }
        EACH_VECTOR(v) {
            x[i * ROW + v] = solved[v];
        }
    }
}

/* The M-step: H = C S^-1 with C = Y E[x], and r = (y'y - H.C + nu s) / (n + nu).
 * Leaves r itself in the row of log r. */
static void maximise(const workspace *w, int panel)
{
    const ssm_sweep *sweep = w->sweep;
    const int k = w->k;
    vec *out = parameters(w, sweep->genes, panel), *covariates = w->covariates, *fitted = w->fitted;
    combine_rows(w->data->samples, values(w, panel), sweep->regression.states, k, covariates);
    if (has_gaps(w, panel)) {
        observed_scatter(w, panel);
        memcpy(fitted, covariates, sizeof(vec) * k * ROW);
        solve_each_gene(k, w->by_entry, fitted, out);
    } else {
        combine_rows(k, covariates, sweep->regression.inverse, k, fitted);
    }
    combine_rows(k, fitted, sweep->regression.basis, k, out);

    const vec *squares = gene_row(w->data->squares, panel);
    const vec *observed = gene_row(w->data->observed, panel);
    const double df = sweep->prior_df, prior = df * sweep->prior_scale;
    vec residual[ROW];
    EACH_VECTOR(v) {
        residual[v] = squares[v] + prior;
    }
    for (int j = 0; j < k; j++) {
        EACH_VECTOR(v) {
            residual[v] -= fitted[j * ROW + v] * covariates[j * ROW + v];
        }
    }
    EACH_VECTOR(v) {
        /* The padding keeps r = 1, so that it adds nothing to SQUAREM's differences. */
        const vec r = vec_at_least(residual[v] / (observed[v] + df), SSM_NOISE_FLOOR);
        out[k * ROW + v] = VEC_WHERE(observed[v] > 0, r, vec_all(1));
    }
}

static void extrapolate(const workspace *w, int panel)
{
    const ssm_sweep *sweep = w->sweep;
    const vec *a = parameters(w, sweep->iterates[0], panel);
    const vec *b = parameters(w, sweep->iterates[1], panel);
    const vec *c = parameters(w, sweep->iterates[2], panel);
    vec *out = parameters(w, sweep->genes, panel);
    const double length = sweep->length;
    const int k = w->k;
    for (int i = 0; i < (k + 1) * ROW; i++) {
        out[i] = SSM_SQUAREM(a[i], b[i], c[i], length);
    }
    EACH_VECTOR(v) {
        out[k * ROW + v] = vec_at_least(out[k * ROW + v], log(SSM_NOISE_FLOOR));
    }
}

/* Completes an M-step, and sums the squared differences between the iterates. */
static void measure(const workspace *w, int first, int end, double *sums)
{
    const int k = w->k;
    vec change[ROW] = {0}, curvature[ROW] = {0};
    for (int panel = first; panel < end; panel++) {
        const vec *a = parameters(w, w->sweep->iterates[0], panel);
        const vec *b = parameters(w, w->sweep->iterates[1], panel);
        vec *c = parameters(w, w->sweep->genes, panel);
        EACH_VECTOR(v) {
            c[k * ROW + v] = vec_log(c[k * ROW + v]);
        }
        for (int i = 0; i < (k + 1) * ROW; i += ROW) {
            EACH_VECTOR(v) {
                const vec step = b[i + v] - a[i + v], bend = c[i + v] - b[i + v] - step;
                change[v] += step * step;
                curvature[v] += bend * bend;
            }
        }
    }
    for (int v = 1; v < ROW; v++) {
        change[0] += change[v];
        curvature[0] += curvature[v];
    }
    sums[SSM_CHANGE] += vec_sum(change[0]);
    sums[SSM_CURVATURE] += vec_sum(curvature[0]);
}

/* Forms H / r, and sums the objective's terms in r. */
static void weigh(const workspace *w, int first, int end, double *sums)
{
    const int k = w->k;
    const bool maximised = w->sweep->update == SSM_MAXIMISE;
    const double prior_scale = w->sweep->prior_scale;
    vec misfit = {0}, penalty = {0};
    for (int panel = first; panel < end; panel++) {
        const vec *squares = gene_row(w->data->squares, panel);
        const vec *observed = gene_row(w->data->observed, panel);
        vec *H = parameters(w, w->sweep->genes, panel), *log_r = H + k * ROW;
        vec *weighted = w->weighted + (panel - first) * k * ROW, precision[ROW];
        if (maximised) {
            EACH_VECTOR(v) {
                precision[v] = 1 / log_r[v];
                log_r[v] = vec_log(log_r[v]);
            }
        } else {
            EACH_VECTOR(v) {
                precision[v] = vec_exp(-log_r[v]);
            }
        }
        EACH_VECTOR(v) {
            misfit += observed[v] * log_r[v] + squares[v] * precision[v];
            penalty +=
                VEC_WHERE(observed[v] > 0, log_r[v] + prior_scale * precision[v], vec_all(0));
        }
        for (int j = 0; j < k; j++) {
            EACH_VECTOR(v) {
                weighted[j * ROW + v] = H[j * ROW + v] * precision[v];
            }
        }
    }
    sums[SSM_MISFIT] += vec_sum(misfit);
    sums[SSM_PENALTY] += vec_sum(penalty);
}

/* Adds h h' / r of each missing cell's gene to its sample's packed matrix. */
static void gather_lost(const workspace *w, int panel, const vec *weighted, vec *lost)
{
    const vec *H = parameters(w, w->sweep->genes, panel);
    const int packed = w->packed, stride = w->stride;
    const ssm_gap *end = w->data->gaps + w->data->first_gap[panel + 1];
    vec *entry = w->by_entry, *by_gene = w->by_gene;
    for (int i = 0, k = w->k; i < k; i++) {
        for (int j = 0; j <= i; j++, entry += ROW) {
            EACH_VECTOR(v) {
                entry[v] = weighted[i * ROW + v] * H[j * ROW + v];
            }
        }
    }
    for (int q = 0; q < packed; q++) {
        EACH_VECTOR(v) {
            vec_transpose(w->by_entry + q * LANES * ROW + v, ROW, by_gene + v * LANES, 1);
        }
        for (const ssm_gap *gap = w->data->gaps + w->data->first_gap[panel]; gap < end; gap++) {
            lost[(ptrdiff_t)gap->sample * stride + q] += by_gene[gap->gene];
        }
    }
}

static void gather(const workspace *w, int first, int end, double *sums)
{
    const int k = w->k, rows = w->data->rows;
    const ssm_sum_offsets at = ssm_sum_layout(w->data, k);
    const panel_run weighted = {w->weighted, k * ROW}, data = {values(w, first), rows * ROW};
    const panel_run loadings = {parameters(w, w->sweep->genes, first), (k + 1) * ROW};
    weigh(w, first, end, sums);
    cross_rows(end - first, ssm_round_up(k, 4), loadings, k, weighted, sums + at.information);
    cross_rows(end - first, rows, data, k, weighted, sums + at.evidence);
    for (int panel = first; panel < end; panel++) {
        if (has_gaps(w, panel)) {
            gather_lost(w, panel, w->weighted + (panel - first) * k * ROW, (vec *)(sums + at.lost));
        }
    }
}

void SSM_VARIANT(ssm_sweep_panels)(const ssm_panels *data, int k, const ssm_sweep *sweep, int first,
                                   int end, double *scratch, double *sums)
{
    workspace w = {
        .data = data,
        .sweep = sweep,
        .k = k,
        .packed = (ssm_packed(k, 0) + LANES - 1) / LANES,
        .stride = ssm_packed_stride(k) / LANES,
        .weighted = (vec *)scratch,
    };
    w.covariates = w.weighted + SSM_BLOCK * k * ROW;
    w.fitted = w.covariates + k * ROW;
    w.by_entry = w.fitted + k * ROW;
    w.by_gene = w.by_entry + w.stride * SSM_PANEL;

    for (int stop; first < end; first = stop) {
        stop = first + tile_width(end - first, SSM_BLOCK);
        for (int panel = first; panel < stop; panel++) {
            if (sweep->update == SSM_MAXIMISE) {
                maximise(&w, panel);
            } else if (sweep->update == SSM_EXTRAPOLATE) {
                extrapolate(&w, panel);
            }
        }
        (sweep->then == SSM_GATHER ? gather : measure)(&w, first, stop, sums);
    }
}
