unit_suites += files(
  'test_shrink_check.c',
)
