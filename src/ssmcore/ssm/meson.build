sources += files('bootstrap.c', 'components.c', 'em.c', 'estep.c', 'filter.c', 'fits.c')
sources += files('folds.c', 'pairs.c', 'panels.c', 'permutation.c')
kernels += files('draws.c', 'smoother.c', 'sweep.c', 'tiles.c')
