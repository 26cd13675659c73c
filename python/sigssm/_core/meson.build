foreach name : ['arma', 'direct', 'mixed', 'motifs', 'resampling', 'runtime', 'ssm', 'tfa']
  py.extension_module(
    name,
    name + '.pyx',
    c_args: '-Wno-unused-function',  # Cython writes struct converters that nothing calls
    dependencies: ssmcore,
    override_options: ['optimization=1'],  # the bindings hold no hot loop
    install: true,
    subdir: 'sigssm/_core',
  )
endforeach

py.install_sources('__init__.py', subdir: 'sigssm/_core')
