/* Two Markov chains for one target. Each input that acts holds a slot, and a Gibbs step redraws
 * one slot from all inputs, so that a chain swaps look-alike regulators in a single move. */
#include "base/dense.h"
#include "base/random.h"
#include "base/status.h"
#include "direct/innovations.h"
#include "direct/regression.h"

enum { TARGET, FIRST_COVARIATE }; /* the columns before the inputs */
enum { CHAINS = 2, KEPT_ROWS = 64 };
enum { WARM_UP_ROUNDS = 2, WARM_UP_SWEEPS = 2, SWEEPS = 4, SETTING_MOVES = 12 };

/* Of s, with one degree of freedom. The values are in units near s; a prior that expected less
 * would reward every input that happens to fit a short series. */
#define PRIOR_SQUARES 1.5

typedef struct {
    int setting[SSM_SETTINGS];
    int *column;               /* slots */
    vec *probability, *effect; /* vectors: sums over sweeps, of the chances and of chance x beta */
} chain;

/* The covariates hold the first slots for good. */
typedef struct {
    const ssm_targets *batch;
    int first_input, first_view, end_of_views;
    columns all, used;
    span *reach; /* for each of all columns */
    filter kalman;
    regression fit;
    choice for_empty, for_held;
    chain chains[CHAINS];
    vec *precision, *prior, *scratch;
    vec *rows; /* KEPT_ROWS x vectors: the rows of the Gram matrix that were last needed */
    int row_of[KEPT_ROWS], rows_made;
    double *path, *buffer, *small_gram;
    int *order;
    /* Of the present target: */
    const double *y, *edge_odds;
    int freedom, open_slots;
    ssm_random stream;
} sampler;

/* The samples that an input can reach: from its first to the end of a series. */
static span reach_of(const ssm_targets *batch, int input)
{
    span reach = {0, batch->samples};
    if (input < SSM_OWN_LAGS) {
        return reach;
    }
    const double *values = batch->input + (size_t)input * batch->samples;
    while (reach.begin < reach.end && values[reach.begin] == 0) {
        reach.begin++;
    }
    while (reach.end > reach.begin && values[reach.end - 1] == 0) {
        reach.end--;
    }
    while (reach.end < batch->samples && !batch->starts[reach.end]) {
        reach.end++;
    }
    return reach;
}

static sampler *new_sampler(const ssm_targets *batch, ssm_arena *arena)
{
    const int n = batch->samples, first = FIRST_COVARIATE + batch->covariates;
    const int slots = first - 1 + batch->most_inputs, used_tiles = slots / TILE + 1;
    const int tiles = (first + batch->inputs + TILE - 1) / TILE, vectors = tiles * TILE_VECTORS;
    sampler *s = SSM_NEW(arena, sampler, 1);
    tile *all = SSM_NEW(arena, tile, tiles + used_tiles);
    const int count = first + batch->inputs;
    span *reach = SSM_NEW(arena, span, count);
    if (arena->failed) {
        return NULL;
    }
    *s = (sampler){
        .batch = batch,
        .first_input = first,
        .first_view = first + SSM_OWN_LAGS,
        .end_of_views = first + SSM_OWN_LAGS + batch->views * batch->regulators,
        .all = {tiles, all},
        .used = {used_tiles, all + tiles},
        .reach = reach,
        .kalman = {.left = SSM_NEW(arena, double, n),
                   .pull = SSM_NEW(arena, double, n),
                   .weight = SSM_NEW(arena, double, n)},
        .fit = {.slots = slots, .vectors = vectors, .column = SSM_NEW(arena, int, slots)},
        .rows = SSM_NEW(arena, vec, (size_t)KEPT_ROWS * vectors),
        .scratch = SSM_NEW(arena, vec, vectors + used_tiles * TILE_VECTORS),
        .path = SSM_NEW(arena, double, n),
        .buffer = SSM_NEW(arena, double, n),
        .small_gram = SSM_NEW(arena, double, (size_t)(slots + 1) * (slots + 1)),
        .order = SSM_NEW(arena, int, slots + 1),
    };
    s->fit.inverse = SSM_NEW(arena, double, (size_t)slots *slots);
    s->fit.solved = SSM_NEW(arena, vec, (size_t)slots * vectors);
    vec **each[] = {&s->fit.pivot,      &s->fit.residual,    &s->precision,
                    &s->prior,          &s->for_held.chance, &s->for_held.beta,
                    &s->for_empty.beta, &s->for_empty.chance};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++) {
        *each[i] = SSM_NEW(arena, vec, vectors);
    }
    for (chain *c = s->chains; c < s->chains + CHAINS; c++) {
        c->column = SSM_NEW(arena, int, slots);
        c->probability = SSM_NEW(arena, vec, vectors);
        c->effect = SSM_NEW(arena, vec, vectors);
    }
    for (int column = 0; column < count; column++) {
        reach[column] = reach_of(batch, column - first);
    }
    for (int i = 0; i < tiles; i++) {
        const int left = count - i * TILE;
        tile_init(&s->all.tile[i], arena, reach + i * TILE, left < TILE ? left : TILE);
    }
    for (int i = 0; i < used_tiles; i++) {
        tile_init(&s->used.tile[i], arena, &reach[TARGET], 1);
    }
    if (arena->failed) {
        return NULL;
    }
    for (int f = 0; f < batch->inputs; f++) {
        entries(s->precision)[first + f] = batch->precision[f];
        set_input(&s->all, first + f, batch->input + (size_t)f * n);
    }
    return s;
}

static const tile *tile_of(const sampler *s, int column)
{
    return &s->all.tile[column / TILE];
}

/* The regulator of which a column is a view, or -1. */
static int regulator_of(const sampler *s, int column)
{
    const bool is_view = column >= s->first_view && column < s->end_of_views;
    return is_view ? (column - s->first_view) % s->batch->regulators : -1;
}

/* Lets a column, and the other views of its regulator, be drawn; or bars them. */
static void offer(sampler *s, int column, bool open)
{
    const int regulator = regulator_of(s, column);
    const double scale = !open ? 0 : regulator < 0 ? 1 : s->edge_odds[regulator];
    for (int view = 0; view < (regulator < 0 ? 1 : s->batch->views); view++) {
        const int c =
            regulator < 0 ? column : s->first_view + view * s->batch->regulators + regulator;
        entries(s->prior)[c] =
            scale * s->batch->odds[c - s->first_input] * sqrt(entries(s->precision)[c]);
    }
}

static void set_target(sampler *s, int64_t target)
{
    const ssm_targets *batch = s->batch;
    const int n = batch->samples;
    s->y = batch->values + target * n;
    s->edge_odds = batch->edge_odds + target * batch->regulators;
    s->stream = ssm_random_stream(batch->seed, "direct", batch->stage << 32 | (uint64_t)target);
    for (int t = 0; t < n; t++) {
        s->path[t] = !isnan(s->y[t]) ? s->y[t] : batch->starts[t] ? 0 : s->path[t - 1];
    }
    memcpy(s->buffer, s->path, sizeof(double) * n);
    for (int lag = 0; lag < SSM_OWN_LAGS; lag++) {
        for (int t = n - 1; t > 0; t--) {
            s->buffer[t] = s->buffer[t - !batch->starts[t]];
        }
        set_input(&s->all, s->first_input + lag, s->buffer);
    }
    filter_set(&s->kalman, batch, s->y, (int[SSM_SETTINGS]){0});
    int transitions = 0;
    double squares = 1;
    for (int t = 0; t < n; t++) {
        transitions += s->kalman.weight[t] > 0;
        squares += s->kalman.weight[t] > 0 ? s->y[t] * s->y[t] : 0;
    }
    for (int column = FIRST_COVARIATE; column < s->first_input; column++) {
        entries(s->precision)[column] = transitions / squares;
    }
    s->freedom = transitions + 1;
    const int room = (transitions - batch->covariates) / 2;
    s->open_slots = room < batch->most_inputs ? room : batch->most_inputs;
    for (int f = 0; f < batch->inputs; f++) {
        if (regulator_of(s, s->first_input + f) < 0 || f < SSM_OWN_LAGS + batch->regulators) {
            offer(s, s->first_input + f, true);
        }
    }
}

/* Sets the filter, and with it the columns of the target and the covariates. */
static void set_filter(sampler *s, columns *where, const int *setting)
{
    const ssm_targets *batch = s->batch;
    filter_set(&s->kalman, batch, s->y, setting);
    set_path(where, TARGET, &s->kalman, s->path);
    for (int c = 0; c < batch->covariates; c++) {
        set_path(where, FIRST_COVARIATE + c, &s->kalman,
                 batch->covariate + (size_t)c * batch->samples);
    }
}

/* The log posterior of the settings, given the `count` columns in `used`. */
static double log_posterior(sampler *s, int count, const int *setting)
{
    set_filter(s, &s->used, setting);
    innovate(&s->used, &s->kalman, NULL);
    /* In reverse order, so that the last Cholesky pivot is the target's sum of squares. */
    for (int i = 0; i < count; i++) {
        double *row = s->small_gram + (count - 1 - i) * count;
        cross(&s->used, &s->kalman, i, s->reach[s->order[i]], s->buffer, s->scratch);
        entries(s->scratch)[i] += i == 0 ? PRIOR_SQUARES : entries(s->precision)[s->order[i]];
        for (int j = i; j < count; j++) {
            row[count - 1 - j] = entries(s->scratch)[j];
        }
    }
    if (!ssm_cholesky(count, s->small_gram)) {
        return -INFINITY;
    }
    double sum = 0;
    for (int i = 0; i < SSM_SETTINGS; i++) {
        sum += log(s->batch->setting_prior[ssm_grid_start(s->batch, i) + setting[i]]);
    }
    for (int i = 0; i < count; i++) {
        sum -= (i == count - 1 ? s->freedom : 1) * log(s->small_gram[i * count + i]);
    }
    return sum - s->kalman.log_determinant / 2;
}

/* Metropolis steps for the settings. Unless it is NULL, `visits` gains 1 for each grid. */
static void move_settings(sampler *s, chain *c, int moves, double *visits)
{
    int count = 1;
    for (int slot = 0; slot < s->fit.slots; slot++) {
        const int column = c->column[slot];
        if (column != EMPTY) {
            const tile *own = tile_of(s, column);
            memset(s->buffer, 0, sizeof(double) * s->batch->samples);
            for (int t = s->reach[column].begin; t < s->reach[column].end; t++) {
                s->buffer[t] = *cell(own, own->input, column, t);
            }
            set_input(&s->used, count, s->buffer);
            s->order[count++] = column;
        }
    }
    s->used.tiles = (count + TILE - 1) / TILE;
    double present = log_posterior(s, count, c->setting);
    for (int move = 0; move < moves; move++) {
        int setting[SSM_SETTINGS];
        bool inside = true;
        for (int i = 0; i < SSM_SETTINGS; i++) {
            const int size = s->batch->grid[i], reach = 1 + size / 6;
            setting[i] = c->setting[i] + ssm_random_below(&s->stream, 2 * reach + 1) - reach;
            inside &= setting[i] >= 0 && setting[i] < size;
        }
        const double proposed = inside ? log_posterior(s, count, setting) : -INFINITY;
        if (log(ssm_random_uniform(&s->stream)) < proposed - present) {
            present = proposed;
            memcpy(c->setting, setting, sizeof setting);
        }
        for (int i = 0; visits != NULL && i < SSM_SETTINGS; i++) {
            visits[ssm_grid_start(s->batch, i) + c->setting[i]] += 1.0 / moves;
        }
    }
}

static vec *gram_row(sampler *s, int column)
{
    for (int i = 0; i < KEPT_ROWS && i < s->rows_made; i++) {
        if (s->row_of[i] == column) {
            return s->rows + (size_t)i * s->fit.vectors;
        }
    }
    const int place = s->rows_made++ % KEPT_ROWS;
    vec *row = s->rows + (size_t)place * s->fit.vectors;
    s->row_of[place] = column;
    cross(&s->all, &s->kalman, column, s->reach[column], s->buffer, row);
    return row;
}

/* Builds the regression afresh from a chain's state, and bars the columns that it holds. */
static void resume(sampler *s, const chain *c)
{
    regression *fit = &s->fit;
    set_filter(s, &s->all, c->setting);
    innovate(&s->all, &s->kalman, fit->pivot);
    subtract(fit->vectors, -1, s->precision, fit->pivot);
    cross(&s->all, &s->kalman, TARGET, s->reach[TARGET], s->buffer, fit->residual);
    entries(fit->residual)[0] += PRIOR_SQUARES;
    s->rows_made = 0;
    memset(fit->inverse, 0, sizeof(double) * fit->slots * fit->slots);
    memset(fit->column, EMPTY, sizeof(int) * fit->slots);
    for (int slot = 0; slot < fit->slots; slot++) {
        if (c->column[slot] != EMPTY) {
            regression_add(fit, slot, c->column[slot], gram_row(s, c->column[slot]));
        }
        if (c->column[slot] >= s->first_input) {
            offer(s, c->column[slot], false);
        }
    }
}

static void suspend(sampler *s, chain *c)
{
    for (int slot = s->first_input - 1; slot < s->fit.slots; slot++) {
        if ((c->column[slot] = s->fit.column[slot]) != EMPTY) {
            offer(s, c->column[slot], true);
        }
    }
}

/* Averaging the chances, not the draws, ranks even the edges that are never drawn. */
static void add_chances(chain *c, const choice *from, int vectors, int times)
{
    const double scale = times / from->total;
    for (int v = 0; times > 0 && v < vectors; v++) {
        c->probability[v] += scale * from->chance[v];
        c->effect[v] += scale * from->chance[v] * from->beta[v];
    }
}

/* Redraws each slot, `sweeps` times. A set of inputs can fill the slots in many orders; weighting
 * "none" by the number of vacancies cancels that, and leaves the inputs independent a priori. */
static void redraw_slots(sampler *s, chain *c, int sweeps)
{
    regression *fit = &s->fit;
    const int first = s->first_input - 1;
    int vacancies = s->open_slots, uses = 0; /* of for_empty, which holds until a slot changes */
    for (int slot = first; slot < fit->slots; slot++) {
        vacancies -= fit->column[slot] != EMPTY;
    }
    for (int step = 0; step < sweeps * s->open_slots; step++) {
        const int slot = first + step % s->open_slots, old = fit->column[slot];
        choice *own = old == EMPTY ? &s->for_empty : &s->for_held;
        if (old != EMPTY) {
            offer(s, old, true);
            regression_choose(fit, slot, s->prior, s->freedom, ++vacancies, s->scratch, own);
            add_chances(c, own, fit->vectors, 1);
        } else if (uses++ == 0) {
            regression_choose(fit, slot, s->prior, s->freedom, vacancies, s->scratch, own);
        }
        const int drawn = choice_draw(own, fit->vectors, ssm_random_uniform(&s->stream));
        if (drawn != old) {
            add_chances(c, &s->for_empty, fit->vectors, uses);
            uses = 0;
            if (old != EMPTY) {
                regression_remove(fit, slot);
            }
            if (drawn != EMPTY) {
                regression_add(fit, slot, drawn, gram_row(s, drawn));
            }
        }
        if (drawn != EMPTY) {
            offer(s, drawn, false);
            vacancies--;
        }
    }
    add_chances(c, &s->for_empty, fit->vectors, uses);
}

/* Adds what is read from the chain's state, not from its chances. */
static void add_state(sampler *s, ssm_target_row row)
{
    const regression *fit = &s->fit;
    const double variance = entries(fit->residual)[0] / s->freedom;
    for (int t = 0; t < s->batch->samples; t++) {
        row.level[t] +=
            s->path[t] - s->kalman.left[t] * *cell(s->all.tile, s->all.tile->innovation, 0, t);
    }
    for (int slot = 0; slot < fit->slots; slot++) {
        const int column = fit->column[slot];
        if (column == EMPTY) {
            continue;
        }
        const double beta = coefficient(fit, slot);
        const tile *own = tile_of(s, column);
        for (int t = own->begin; t < own->end; t++) {
            row.level[t] += s->kalman.left[t] * beta * *cell(own, own->innovation, column, t);
        }
        if (column >= s->first_input) {
            row.square[s->batch->kind[column - s->first_input]] +=
                beta * beta / variance + fit->inverse[slot * fit->slots + slot];
        }
    }
}

static void run_round(sampler *s, chain *c, int sweeps)
{
    resume(s, c);
    redraw_slots(s, c, sweeps);
    suspend(s, c);
}

/* A chain starts with no input, and with settings drawn from their prior. */
static void warm_up(sampler *s, chain *c)
{
    const ssm_targets *batch = s->batch;
    for (int i = 0; i < SSM_SETTINGS; i++) {
        const double *prior = batch->setting_prior + ssm_grid_start(batch, i);
        double rest = ssm_random_uniform(&s->stream);
        for (c->setting[i] = 0; c->setting[i] + 1 < batch->grid[i]; c->setting[i]++) {
            if ((rest -= prior[c->setting[i]]) < 0) {
                break;
            }
        }
    }
    for (int slot = 0; slot < s->fit.slots; slot++) {
        c->column[slot] = 1 + slot < s->first_input ? 1 + slot : EMPTY;
    }
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        run_round(s, c, WARM_UP_SWEEPS);
        move_settings(s, c, SETTING_MOVES, NULL);
    }
    memset(c->probability, 0, sizeof(vec) * s->fit.vectors);
    memset(c->effect, 0, sizeof(vec) * s->fit.vectors);
}

static double disagreement(const sampler *s, int rounds)
{
    const double *one = entries(s->chains[0].probability), *two = entries(s->chains[1].probability);
    double largest = 0;
    for (int regulator = 0; regulator < s->batch->regulators; regulator++) {
        double sum = 0;
        for (int c = s->first_view + regulator; c < s->end_of_views; c += s->batch->regulators) {
            sum += one[c] - two[c];
        }
        largest = fabs(sum) > largest ? fabs(sum) : largest;
    }
    return largest / (rounds * SWEEPS);
}

static void average(const sampler *s, int rounds, ssm_target_row row)
{
    const ssm_targets *batch = s->batch;
    for (double *sum = row.square; sum < row.disagreement; sum++) {
        *sum /= CHAINS * rounds;
    }
    const double scale = 1.0 / (CHAINS * rounds * SWEEPS);
    for (const chain *c = s->chains; c < s->chains + CHAINS; c++) {
        for (int f = 0; f < batch->inputs; f++) {
            const int column = s->first_input + f, regulator = regulator_of(s, column);
            const double probability = scale * entries(c->probability)[column];
            row.count[batch->kind[f]] += probability;
            if (regulator >= 0) {
                row.probability[regulator] += probability;
                row.weight[regulator] += scale * batch->slope[f] * entries(c->effect)[column];
            }
        }
    }
}

int SSM_VARIANT(ssm_sample_target)(const ssm_targets *batch, int64_t target, ssm_target_row row,
                                   ssm_worker *worker)
{
    if (worker->state == NULL && (worker->state = new_sampler(batch, &worker->arena)) == NULL) {
        return SSM_ERR_NO_MEMORY;
    }
    sampler *s = worker->state;
    set_target(s, target);
    for (chain *c = s->chains; c < s->chains + CHAINS; c++) {
        warm_up(s, c);
    }
    int rounds = 0;
    do {
        if (ssm_cancelled(worker->monitor)) {
            return SSM_ERR_CANCELLED;
        }
        for (chain *c = s->chains; c < s->chains + CHAINS; c++) {
            run_round(s, c, SWEEPS);
            add_state(s, row);
            move_settings(s, c, SETTING_MOVES, row.setting);
        }
        *row.disagreement = disagreement(s, ++rounds);
    } while (rounds < batch->least_rounds ||
             (rounds < batch->most_rounds && *row.disagreement > batch->tolerance));
    average(s, rounds, row);
    return isfinite(row.count[0]) ? SSM_OK : SSM_ERR_NUMERICAL;
}
