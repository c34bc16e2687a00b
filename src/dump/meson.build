library_sources += files(
  'copied_memory.c',
  'dump.c',
  'kernel.c',
  'process_layout.c',
  'ranges.c',
  'word_search.c',
)
