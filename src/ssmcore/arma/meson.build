sources += files('clusters.c', 'fits.c', 'newton.c', 'starts.c')
kernels += files('likelihood.c', 'nearest.c')
