library_sources = []
command_sources = []
subdir('base')
subdir('arch')
subdir('dump')
subdir('report')
subdir('loaders')
subdir('modules')
subdir('symbols')
subdir('code')
subdir('unwinders')
subdir('values')
subdir('runtimes')
subdir('analysis')
subdir('fmt')
subdir('tasks')
subdir('public')
subdir('service')
subdir('cli')

source_root = include_directories('.')

# Everything but the commands, with its internal names visible to the program and the tests.
internals = static_library(
  'corewalk-internal',
  library_sources,
  embedded_data,
  include_directories: source_root,
  dependencies: linked + on_demand,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internals_dep = declare_dependency(
  link_whole: internals,
  include_directories: source_root,
  dependencies: linked + on_demand,
)

corewalk = executable('corewalk', command_sources, dependencies: internals_dep, install: true)

exports = meson.current_source_dir() / 'public' / 'corewalk.map'
libcorewalk = shared_library(
  'corewalk',
  dependencies: internals_dep,
  # A stalled download's thread may still run after dlclose.
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,nodelete'],
  link_depends: exports,
  version: meson.project_version(),
  soversion: '0',
  install: true,
)
install_headers('public/corewalk.h')

# Named by its flags, or meson would list our own dependencies, which users do not need.
import('pkgconfig').generate(
  name: 'corewalk',
  description: 'Post-mortem analysis of core dumps and minidumps',
  libraries: ['-L${libdir}', '-lcorewalk'],
)
