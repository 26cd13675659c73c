#include "ssm/pairs.h"

#include "base/status.h"

typedef struct {
    ssm_pairs pairs; /* with its sources aligned for vectors */
    const ssm_scan *scan;
    int shares;
    _Atomic int64_t *found;
} batch;

/* Lists the tile's cells that the scan wants, and returns how many there are. */
static int select_cells(const batch *b, int targets, int sources, const ssm_tile *tile, int *cells)
{
    const int genes = b->pairs.genes, least_evidence = b->scan->least_evidence;
    const int rows = genes - targets * SSM_PANEL, columns = genes - sources * SSM_PANEL;
    const int least_size = b->scan->least_size;
    int count = 0;
    for (int i = 0; i < SSM_TILE; i++) { /* no branch, which would be guessed wrong too often */
        cells[count] = i;
        count += (tile->evidence[i] >= least_evidence) & (tile->size[i] >= least_size);
    }
    if (targets != sources && rows >= SSM_PANEL && columns >= SSM_PANEL) {
        return count;
    }
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const int row = cells[i] / SSM_PANEL, column = cells[i] % SSM_PANEL;
        cells[kept] = cells[i];
        kept += row < rows && column < columns && (targets != sources || row != column);
    }
    return kept;
}

static int scan_share(const void *untyped, int64_t share, ssm_worker *worker)
{
    const batch *b = untyped;
    const int64_t genes = b->pairs.genes;
    const int panels = ssm_round_up(b->pairs.genes, SSM_PANEL) / SSM_PANEL;
    int64_t *by_evidence = b->scan->counts + share * 2 * SSM_LEVELS;
    int64_t *by_size = by_evidence + SSM_LEVELS;
    ssm_tile *tile = SSM_NEW(&worker->arena, ssm_tile, 1);
    int *cells = SSM_NEW(&worker->arena, int, SSM_TILE);
    if (worker->arena.failed) {
        return SSM_ERR_NO_MEMORY;
    }
    for (int sources = (int)share; sources < panels; sources += b->shares) {
        if (ssm_cancelled(worker->monitor)) {
            return SSM_ERR_CANCELLED;
        }
        for (int targets = 0; targets < panels; targets++) {
            if (!SSM_DISPATCH(ssm_fill_tile)(&b->pairs, targets, sources, b->scan->least_size,
                                             tile)) {
                continue;
            }
            const int count = select_cells(b, targets, sources, tile, cells);
            for (int i = 0; i < count; i++) {
                by_evidence[tile->evidence[cells[i]]]++;
                by_size[tile->size[cells[i]]]++;
            }
            if (b->scan->edges == NULL || count == 0) {
                continue;
            }
            ssm_edge *edges = b->scan->edges + atomic_fetch_add(b->found, count);
            for (int i = 0; i < count; i++) {
                const int target = targets * SSM_PANEL + cells[i] / SSM_PANEL;
                const int source = sources * SSM_PANEL + cells[i] % SSM_PANEL;
                edges[i] = (ssm_edge){source * genes + target, tile->evidence[cells[i]],
                                      tile->weight[cells[i]]};
            }
        }
    }
    return SSM_OK;
}

static void align_sources(ssm_arena *arena, int genes, ssm_factors *factors)
{
    const size_t size = (size_t)ssm_round_up(genes, SSM_PANEL) * factors->rank;
    double *aligned = SSM_NEW(arena, double, size);
    if (aligned != NULL) {
        factors->sources = memcpy(aligned, factors->sources, sizeof(double) * size);
    }
}

int ssm_scan_pairs(const ssm_pairs *pairs, const ssm_scan *scan, int threads, ssm_monitor *monitor)
{
    ssm_arena arena = {0};
    _Atomic int64_t found = 0;
    batch b = {*pairs, scan, threads, &found};
    align_sources(&arena, pairs->genes, &b.pairs.weight);
    align_sources(&arena, pairs->genes, &b.pairs.estimate);
    align_sources(&arena, pairs->genes, &b.pairs.variance);
    const int status =
        arena.failed ? SSM_ERR_NO_MEMORY : ssm_run_jobs(scan_share, &b, threads, threads, monitor);
    ssm_arena_free(&arena);
    return status;
}
