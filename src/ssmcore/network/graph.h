/* A signed, directed graph with no self-edge and at most one edge from one node to another. */
#ifndef SSM_GRAPH_H
#define SSM_GRAPH_H

/* Row 2 n holds node n's positive edges and row 2 n + 1 its negative ones. Only nodes below
 * `targets` have an edge into them. The caller owns the arrays. */
typedef struct {
    int nodes, targets, edges;
    const int *start;  /* 2 nodes + 1: each row's first edge */
    const int *target; /* edges */
} ssm_graph;

#endif
