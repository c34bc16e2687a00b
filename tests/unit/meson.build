unit_suites = []
subdir('base')
subdir('arch')
subdir('report')
subdir('loaders')
subdir('modules')
subdir('symbols')
subdir('unwinders')
subdir('values')
subdir('runtimes')
subdir('analysis')
subdir('tasks')

unit_tests_support = files(
  '../support/unit/fake_dump.c',
  '../support/unit/lowering.c',
  '../support/unit/main.c',
)
