#include "mixed/fits.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

/* For one structure, and for responses that are missing in the same rows. */
typedef struct {
    bool ready;
    ssm_likelihood l;
    ssm_search search;
    double *W, *adjusted, *scratch;
} workspace;

static int prepare(workspace *w, ssm_arena *arena, const ssm_mixed_problem *problem,
                   const ssm_structure *s, const double *y)
{
    const int status =
        ssm_likelihood_init(&w->l, arena, &problem->design, s, problem->method != SSM_ML, y);
    return status == SSM_OK ? ssm_search_init(&w->search, &w->l) : status;
}

static bool has_fit(const ssm_mixed_summary *summary)
{
    return summary->outcome <= SSM_NOT_CONVERGED;
}

static int estimate(workspace *w, const ssm_mixed_problem *problem, const double *y,
                    ssm_mixed_summary *summary, ssm_monitor *monitor)
{
    *summary = (ssm_mixed_summary){.f = NAN};
    summary->outcome = w->l.layout.values <= w->l.p     ? SSM_TOO_FEW
                       : !ssm_likelihood_load(&w->l, y) ? SSM_ALIASED
                       : w->l.spread == 0               ? SSM_CONSTANT
                                                        : SSM_CONVERGED;
    if (summary->outcome != SSM_CONVERGED) {
        return SSM_OK;
    }
    const int status = problem->method == SSM_MIVQUE0
                           ? ssm_search_mivque0(&w->search)
                           : ssm_search_run(&w->search, problem->max_iter, monitor);
    summary->outcome = w->search.outcome;
    summary->iterations = w->search.iterations;
    summary->f = has_fit(summary) ? ssm_likelihood_reported(&w->l) : NAN;
    for (int a = 0; a < w->l.q && summary->outcome != SSM_SINGULAR; a++) {
        summary->free += w->search.state[a] == SSM_FREE;
        summary->estimable += w->search.state[a] != SSM_NOT_ESTIMABLE;
    }
    return status;
}

static int find_uncertainty(workspace *w, const ssm_mixed_problem *problem, double *W,
                            double *adjusted)
{
    const int status = ssm_search_uncertainty(&w->search, problem->method == SSM_MIVQUE0, W);
    if (status == SSM_OK && problem->df_method >= SSM_KENWARD_ROGER && w->l.q > 1) {
        ssm_adjust_covariance(&w->l, W, problem->df_method == SSM_KENWARD_ROGER, adjusted);
    } else {
        memcpy(adjusted, w->l.C, sizeof(double) * w->l.p * w->l.p);
    }
    return status;
}

/* What a thread keeps: a workspace for each structure, valid while the gaps stay the same. */
typedef struct {
    const double *y;
    workspace workspaces[];
} prepared;

static bool same_gaps(int rows, const double *a, const double *b)
{
    for (int i = 0; i < rows && a != b; i++) {
        if (!isnan(a[i]) != !isnan(b[i])) {
            return false;
        }
    }
    return true;
}

static workspace *workspace_for(const ssm_mixed_fits *fits, int structure, int rows,
                                const double *y, ssm_worker *worker)
{
    ssm_arena *arena = &worker->arena;
    prepared *kept = worker->state;
    /* Fits to a lone response share nothing, so each gives its memory back. */
    if (kept == NULL || fits->hypotheses.count == 0 || !same_gaps(rows, kept->y, y)) {
        ssm_arena_free(arena);
        worker->state = kept =
            ssm_arena_alloc(arena, 1, sizeof(prepared) + fits->structures * sizeof(workspace));
        if (kept == NULL) {
            return NULL;
        }
    }
    kept->y = y;
    workspace *w = &kept->workspaces[structure];
    if (!w->ready && prepare(w, arena, &fits->problem, &fits->structure[structure], y) == SSM_OK) {
        const size_t p = w->l.p, q = w->l.q;
        w->W = SSM_NEW(arena, double, (size_t)q *q);
        w->adjusted = SSM_NEW(arena, double, (size_t)p *p);
        w->scratch = SSM_NEW(arena, double, ssm_tests_scratch(w->l.p, w->l.q, &fits->hypotheses));
        w->ready = true;
    }
    return arena->failed ? NULL : w;
}

static int run_fit(const void *batch, int64_t index, ssm_worker *worker)
{
    const ssm_mixed_fits *fits = batch;
    const ssm_mixed_problem *problem = &fits->problem;
    const int rows = problem->design.first[problem->design.subjects];
    const double *y = fits->responses + fits->jobs[index] / fits->structures * rows;
    ssm_mixed_summary *summary = &fits->summaries[index];
    ssm_test *tests = fits->tests + index * fits->hypotheses.count;
    workspace *w =
        workspace_for(fits, (int)(fits->jobs[index] % fits->structures), rows, y, worker);
    int status = w == NULL ? SSM_ERR_NO_MEMORY : estimate(w, problem, y, summary, worker->monitor);
    for (int i = 0; i < fits->hypotheses.count; i++) {
        tests[i] = (ssm_test){NAN, NAN};
    }
    if (status != SSM_OK || fits->hypotheses.count == 0 || !has_fit(summary)) {
        return status;
    }
    status = find_uncertainty(w, problem, w->W, w->adjusted);
    if (status == SSM_OK) {
        ssm_likelihood *l = &w->l;
        for (int c = 0; c < l->p; c++) {
            l->beta[c] += l->least_squares[c] / l->spread;
        }
        const ssm_estimates e = {l->p, l->q, problem->df_method, l->beta, l->C, w->adjusted,
                                 w->W, l->P};
        ssm_run_tests(&e, &fits->hypotheses, w->scratch, tests);
    }
    return status == SSM_ERR_NUMERICAL ? SSM_OK : status;
}

int ssm_mixed_fits_run(const ssm_mixed_fits *fits, int threads, ssm_monitor *monitor)
{
    return ssm_run_jobs(run_fit, fits, fits->count, threads, monitor);
}

/* What turns parameter a into the response's own unit. */
static double unit_of(const workspace *w, int a)
{
    const int role = w->search.role[a];
    return role == SSM_CORRELATION || role == SSM_DECAY ? 1 : w->l.spread * w->l.spread;
}

int ssm_mixed_fit_one(const ssm_mixed_problem *problem, const ssm_structure *s, const double *y,
                      ssm_mixed_fit *fit, ssm_monitor *monitor)
{
    ssm_arena arena = {0};
    workspace w;
    const ssm_likelihood *l = &w.l;
    int status = prepare(&w, &arena, problem, s, y);
    status = status == SSM_OK ? estimate(&w, problem, y, &fit->summary, monitor) : status;
    if (status == SSM_OK) {
        for (int a = 0; a < l->q; a++) {
            fit->point[a] = w.search.point[a];
            fit->state[a] = w.search.state[a];
            fit->theta[a] = l->theta[a] * unit_of(&w, a);
        }
        for (int c = 0; c < l->p; c++) {
            fit->beta[c] = l->least_squares[c] + l->spread * l->beta[c];
        }
        for (int i = 0; i < l->p * l->p; i++) {
            fit->C[i] = l->C[i] * l->spread * l->spread;
        }
    }
    ssm_arena_free(&arena);
    return status;
}

int ssm_mixed_uncertainty(const ssm_mixed_problem *problem, const ssm_structure *s, const double *y,
                          const double *point, const int *state, double *W, double *P,
                          double *adjusted)
{
    ssm_arena arena = {0};
    workspace w;
    const ssm_likelihood *l = &w.l;
    int status = prepare(&w, &arena, problem, s, y);
    if (status == SSM_OK) {
        memcpy(w.search.point, point, sizeof(double) * l->q);
        memcpy(w.search.state, state, sizeof(int) * l->q);
        const bool restored = ssm_likelihood_load(&w.l, y) &&
                              ssm_search_restore(&w.search, problem->method == SSM_MIVQUE0);
        status = restored ? find_uncertainty(&w, problem, W, adjusted) : SSM_ERR_NUMERICAL;
    }
    if (status == SSM_OK) {
        const size_t area = (size_t)l->p * l->p;
        const double variance = l->spread * l->spread;
        for (int a = 0; a < l->q; a++) {
            for (int b = 0; b < l->q; b++) {
                W[a * l->q + b] *= unit_of(&w, a) * unit_of(&w, b);
            }
            const double factor = 1 / variance / unit_of(&w, a);
            for (size_t i = a * area; i < (a + 1) * area; i++) {
                P[i] = l->P[i] * factor;
            }
        }
        for (size_t i = 0; i < area; i++) {
            adjusted[i] *= variance;
        }
    }
    ssm_arena_free(&arena);
    return status;
}
