project(
  'sigssm',
  'c',
  'cython',
  meson_version: '>=1.4',
  default_options: ['c_std=c11', 'buildtype=release'],
)

py = import('python').find_installation(pure: false)

subdir('src/ssmcore')
subdir('python/sigssm/_core')

install_subdir('python/sigssm', install_dir: py.get_install_dir(), exclude_directories: '_core')
