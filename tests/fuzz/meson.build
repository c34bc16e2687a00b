fuzz_targets = static_library(
  'fuzz-targets',
  files('dumps.c', 'jit.c', 'machines.c', 'support.c', 'symbols.c', 'targets.c', 'texts.c'),
  include_directories: source_root,
  dependencies: linked + on_demand,
  build_by_default: false,
)
fuzz_replay = executable(
  'fuzz-replay',
  'replay.c',
  link_with: fuzz_targets,
  dependencies: internals_dep,
  build_by_default: false,
)

# Only tests/run-fuzzers builds this one: it needs clang, and the library instrumented.
executable(
  'fuzzer',
  'libfuzzer.c',
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  dependencies: internals_dep,
  build_by_default: false,
)

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'reallocarray', 'strdup', 'vasprintf']
  wrapped += '-Wl,--wrap=' + name
endforeach
failing_allocations = executable(
  'failing-allocations',
  'failing_allocations.c',
  link_with: fuzz_targets,
  link_args: wrapped,
  dependencies: internals_dep,
  build_by_default: false,
)
