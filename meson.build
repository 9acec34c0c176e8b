project(
  'ringway',
  'c',
  version: '0.1.0',
  license: 'GPL-3.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DRINGWAY_VERSION="@0@"'.format(meson.project_version()),
  '-fstack-protector-strong',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wformat=2',
  # A callback has the parameters of its type, and a table's row sets only what it needs.
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

root = include_directories('.')
liburing = dependency('liburing', version: '>= 2.15')
libraries = [liburing, dependency('yaml-0.1'), dependency('libpcre2-8'), dependency('threads')]

subdir('uring')
subdir('config')
subdir('proxy')

# Everything but main(), so that unit tests can link against it.
core = declare_dependency(
  link_with: static_library(
    'ringway',
    uring_sources + config_sources + proxy_sources,
    dependencies: libraries,
  ),
  include_directories: root,
  dependencies: libraries,
)

executable('ringway', proxy_main, dependencies: core, install: true)

subdir('bench')
if get_option('tests')
  subdir('tests/unit')
endif
