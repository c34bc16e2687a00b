unit_suites += files(
  'test_modules.c',
)
