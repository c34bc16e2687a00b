library_sources += files(
  'copied_memory.c',
  'dump.c',
  'landmarks.c',
  'ranges.c',
)
