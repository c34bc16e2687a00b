found = run_command('sh', '-c', 'find unit -name "*.c" | sort', check: true)
unit_tests = executable(
  'unit-tests',
  files(found.stdout().split()),
  dependencies: [internals_dep, dependency('cunit')],
  build_by_default: false,
)
test('unit', unit_tests, timeout: 300)
