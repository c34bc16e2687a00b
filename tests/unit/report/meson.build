unit_suites += files(
  'test_thin_tasks.c',
)
