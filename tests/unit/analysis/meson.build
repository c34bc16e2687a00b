unit_suites += files(
  'test_credentials.c',
  'test_signature.c',
)
