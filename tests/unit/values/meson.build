unit_suites += files('test_value.c')
