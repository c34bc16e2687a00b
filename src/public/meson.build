library_sources += files(
  'corewalk.c',
  'shield.c',
)
