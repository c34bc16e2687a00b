subdir('unit')
unit_tests = executable(
  'unit-tests',
  unit_suites + unit_tests_support,
  include_directories: 'support/unit',
  dependencies: [internals_dep, dependency('cunit')],
  build_by_default: false,
)
test('unit', unit_tests, timeout: 300)

# Its test builds it against the installed library; this gives the linters its flags.
executable(
  'library-client',
  'corpus/library/client.c',
  include_directories: '../src/public',
  link_with: libcorewalk,
  build_by_default: false,
)

subdir('fuzz')
