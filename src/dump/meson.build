library_sources += files(
  'copied_memory.c',
  'dump.c',
  'process_layout.c',
  'ranges.c',
)
