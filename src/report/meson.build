library_sources += files(
  'frame.c',
  'report.c',
  'site_pool.c',
  'triage.c',
)
