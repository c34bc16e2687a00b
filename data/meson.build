fs = import('fs')
data_dir = get_option('datadir') / 'corewalk'

# Each becomes a NUL-terminated array in the library: page.css is `const char cw_data_page_css[]`.
embedded_files = ['page.css', 'page.js', 'signature.rules']
installed_files = ['report.schema.json', 'signature.rules', 'triage.schema.json']

embed = find_program('embed')
embedded_data = []
foreach name : embedded_files
  if fs.exists(name)
    embedded_data += custom_target(
      input: name,
      output: name + '.c',
      command: [embed, '@INPUT@', 'cw_data_' + name.underscorify()],
      capture: true,
    )
  endif
endforeach

foreach name : installed_files
  if fs.exists(name)
    install_data(name, install_dir: data_dir)
  endif
endforeach
if fs.exists('slurm')
  install_subdir('slurm', install_dir: data_dir)
endif
subdir('systemd')
