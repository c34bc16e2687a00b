unit_suites += files(
  'test_cfi.c',
  'test_ehabi.c',
  'test_walker.c',
)
