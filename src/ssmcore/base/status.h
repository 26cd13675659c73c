/* Every function that can fail returns one of these; the binding maps them to exceptions. */
#ifndef SSM_STATUS_H
#define SSM_STATUS_H

enum {
    SSM_OK = 0,
    SSM_ERR_NO_MEMORY = -1,
    SSM_ERR_CANCELLED = -2,
    SSM_ERR_NUMERICAL = -3, /* a matrix lost its positive definiteness, or a sum overflowed */
};

#endif
