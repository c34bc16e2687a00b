library_sources += files(
  'dwarf_expression.c',
  'entry_value.c',
  'frame_stores.c',
  'literals.c',
  'location.c',
  'print.c',
  'print_array.c',
  'print_struct.c',
  'scope.c',
  'stale.c',
  'type_name.c',
)
