# Not libdir: systemd looks in lib/ whatever the machine.
unit_dir = 'lib' / 'systemd' / 'system'

install_data(
  'corewalk-forget.socket',
  'corewalk-hook.path',
  'corewalk-hook.timer',
  'corewalk-hook-wake.service',
  install_dir: unit_dir,
)
install_data('corewalk.conf', install_dir: unit_dir / 'systemd-coredump@.service.d')
foreach unit : ['corewalk-forget@.service', 'corewalk-hook.service', 'corewalk-notify.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: unit_dir,
  )
endforeach
