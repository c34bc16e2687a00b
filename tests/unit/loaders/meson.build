unit_suites += files(
  'test_core_loader.c',
  'test_minidump_loader.c',
  'test_process_facts.c',
  'test_saved_reports.c',
)
