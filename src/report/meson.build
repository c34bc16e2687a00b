library_sources += files(
  'crash_kind.c',
  'frame.c',
  'report.c',
  'site_pool.c',
  'triage.c',
)
