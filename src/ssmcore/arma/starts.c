#include "arma/starts.h"

#include <math.h>

#define HALF_PI 1.5707963267948966

/* Grid lines, by the number of axes. The first axis of a part with two or more terms sets the
 * frequency of a peak or a notch, which can be narrow, so it has more. */
static const int LEVELS[SSM_ARMA_MOST + 1] = {1, 16, 12, 8, 6, 4, 3, 3, 3};
static const int FREQUENCIES[SSM_ARMA_MOST + 1] = {0, 0, 24, 16, 12, 10, 8, 5, 3};

typedef struct {
    int axes, size;
    int levels[SSM_ARMA_MOST];
    double lines[SSM_ARMA_MOST][24];
} grid;

static bool has_gaps(const ssm_arma_series *series)
{
    for (int t = 0; t < series->count; t++) {
        if (series->gaps[t] > 1) {
            return true;
        }
    }
    return false;
}

static void lay_out(const ssm_arma_series *series, grid *g)
{
    /* Rival optima come from an MA part, or from gaps, across which two periods can look alike. */
    const ssm_arma_order order = series->order;
    g->axes = order.p + order.q;
    const bool rivals = order.q > 0 || has_gaps(series);
    g->size = 1;
    for (int i = 0; i < g->axes; i++) {
        const bool frequency = (i == 0 && order.p > 1) || (i == order.p && order.q > 1);
        const int levels = !rivals ? 1 : (frequency ? FREQUENCIES : LEVELS)[g->axes];
        g->size *= g->levels[i] = levels;
        for (int level = 0; level < levels; level++) {
            /* Chebyshev's nodes, which crowd at the ends, where the cost changes fastest. */
            const double partial = sin(HALF_PI * (2 * level + 1 - levels) / levels);
            g->lines[i][level] = i < order.p ? atanh(partial) : partial;
        }
    }
}

/* Counts through the grid's points, the first axis fastest. */
static void next_point(const grid *g, int *levels)
{
    for (int i = 0; i < g->axes && ++levels[i] == g->levels[i]; i++) {
        levels[i] = 0;
    }
}

static void scan(const ssm_arma_series *series, const grid *g, ssm_arma_points *points,
                 double *costs)
{
    int levels[SSM_ARMA_MOST] = {0};
    for (int first = 0; first < g->size; first += SSM_ARMA_POINTS) {
        const int count = g->size - first < SSM_ARMA_POINTS ? g->size - first : SSM_ARMA_POINTS;
        for (int point = 0; point < count; point++, next_point(g, levels)) {
            for (int i = 0; i < g->axes; i++) {
                points->at[i][point] = g->lines[i][levels[i]];
            }
        }
        SSM_DISPATCH(ssm_arma_evaluate)(series, count, points);
        for (int point = 0; point < count; point++) {
            costs[first + point] = points->cost[point];
        }
    }
}

static bool is_local_minimum(const grid *g, const int *levels, const double *cost)
{
    bool lowest = true;
    for (int i = 0, stride = 1; i < g->axes; stride *= g->levels[i++]) {
        lowest &= *cost <= cost[levels[i] > 0 ? -stride : 0];
        lowest &= *cost <= cost[levels[i] < g->levels[i] - 1 ? stride : 0];
    }
    return lowest;
}

int ssm_arma_starts(const ssm_arma_series *series, ssm_arma_points *points, double *costs,
                    ssm_arma_minimum *starts)
{
    grid g;
    lay_out(series, &g);
    if (g.size == 1) {
        starts[0] = (ssm_arma_minimum){0};
        return 1;
    }
    scan(series, &g, points, costs);
    int count = 0, levels[SSM_ARMA_MOST] = {0};
    for (int point = 0; point < g.size; point++, next_point(&g, levels)) {
        if (!is_local_minimum(&g, levels, &costs[point]) ||
            (count == SSM_ARMA_STARTS && costs[point] >= starts[count - 1].cost)) {
            continue;
        }
        int place = count < SSM_ARMA_STARTS ? count++ : count - 1;
        for (; place > 0 && costs[point] < starts[place - 1].cost; place--) {
            starts[place] = starts[place - 1];
        }
        starts[place].cost = costs[point];
        for (int i = 0; i < g.axes; i++) {
            starts[place].at[i] = g.lines[i][levels[i]];
        }
    }
    return count;
}
