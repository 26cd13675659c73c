sources += files('targets.c')
kernels += files('chains.c')
