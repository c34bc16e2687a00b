library_sources += files(
  'arena.c',
  'cursor.c',
  'error.c',
  'file.c',
  'file_view.c',
  'library.c',
  'map.c',
  'text_file.c',
  'threads.c',
  'vector.c',
  'warnings.c',
  'words.c',
)
