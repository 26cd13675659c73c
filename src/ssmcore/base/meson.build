sources += files('arena.c', 'cpu.c', 'dense.c', 'jobs.c')
