unit_suites += files('test_utf8.c')
