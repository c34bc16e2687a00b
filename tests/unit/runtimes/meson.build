unit_suites += files(
  'test_go_table.c',
)
