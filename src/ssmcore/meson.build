cc = meson.get_compiler('c')

# Linked by -L and -l: find_library would leave pip's build folder in the installed RUNPATH.
openblas = run_command(
  py,
  '-c',
  'import scipy_openblas32 as b; print(b.get_include_dir(), b.get_lib_dir(), b.get_library(), sep="\\n")',
  check: true,
).stdout().splitlines()
libraries = [
  declare_dependency(
    compile_args: ['-isystem', openblas[0]],
    link_args: ['-L' + openblas[1], '-l' + openblas[2]],
  ),
  dependency('openmp'),
  cc.find_library('m', required: false),
]

# A folder adds its files to `sources`, and to `kernels` those that base/cpu.h dispatches to.
sources = []
kernels = []
foreach name : ['base', 'ssm', 'arma', 'direct', 'mixed', 'network', 'tfa']
  subdir(name)
endforeach

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma']
  instruction_sets += {'avx2': avx2, 'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl']}
endif

flags = ['-Wall', '-Wextra', '-Wpedantic', '-Wshadow', '-Wstrict-prototypes', '-Wvla']
flags += ['-ffp-contract=fast', '-fno-math-errno']

variants = []
foreach name, instructions : instruction_sets
  variants += static_library(
    name,
    kernels,
    c_args: flags + instructions + ['-DSSM_INSTRUCTION_SET=' + name],
    dependencies: libraries,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

ssmcore = declare_dependency(
  link_with: static_library(
    'ssmcore',
    sources,
    c_args: flags,
    link_whole: variants,
    dependencies: libraries,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: '.',
  dependencies: libraries,
)
