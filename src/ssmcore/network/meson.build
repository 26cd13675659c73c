sources += files('motifs.c', 'rewiring.c')
kernels += files('loops.c')
