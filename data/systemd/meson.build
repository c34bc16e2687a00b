# Not libdir: systemd looks in lib/ whatever the machine.
unit_dir = 'lib' / 'systemd' / 'system'

install_data(
  'corewalk-hook.path',
  'corewalk-hook.timer',
  'corewalk-hook-wake.service',
  install_dir: unit_dir,
)
install_data('corewalk.conf', install_dir: unit_dir / 'systemd-coredump@.service.d')
configure_file(
  input: 'corewalk-hook.service.in',
  output: 'corewalk-hook.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_dir,
)
