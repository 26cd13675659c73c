bindings = [
  'runtime',
  'ssm',
]
foreach name : ['arma', 'direct', 'mixed', 'motifs', 'resampling', 'tfa']
  if import('fs').exists(name + '.pyx')
    bindings += name
  endif
endforeach

foreach name : bindings
  py.extension_module(
    name,
    name + '.pyx',
    dependencies: ssmcore,
    override_options: ['optimization=1'],  # the bindings hold no hot loop
    install: true,
    subdir: 'sigssm/_core',
  )
endforeach

py.install_sources('__init__.py', subdir: 'sigssm/_core')
