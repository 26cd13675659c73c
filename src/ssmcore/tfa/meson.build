sources += files(
  'cells.c',
  'chain.c',
  'joint.c',
  'lbfgs.c',
  'regression.c',
  'specific.c',
)
kernels += files('factorised.c', 'gene_tests.c', 'profiles.c')
