sources += files(
  'fits.c',
  'inference.c',
  'layout.c',
  'likelihood.c',
  'search.c',
  'starts.c',
  'structure.c',
)
