library_sources += files(
  'corewalk.c',
)
