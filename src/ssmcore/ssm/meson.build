sources += files('components.c', 'em.c', 'estep.c', 'fits.c', 'folds.c', 'panels.c')
kernels += files('smoother.c', 'sweep.c')
