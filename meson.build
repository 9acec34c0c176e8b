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
wolfssl = dependency('wolfssl', version: '>= 5.9.2')
libraries = [
  liburing,
  wolfssl,
  dependency('libnghttp2', version: '>= 1.70'),
  dependency('yaml-0.1'),
  dependency('libpcre2-8'),
  dependency('threads'),
  cc.find_library('m'),
]

wolfssl_has = {}
wolfssl_needs = [
  'HAVE_ALPN',
  'HAVE_CURVE25519',
  'HAVE_ED25519',
  'HAVE_SESSION_TICKET',
  'HAVE_SNI',
  'WOLFSSL_ALT_CERT_CHAINS',
  # Without this one, a backend's name would go unchecked.
  'WOLFSSL_ALWAYS_VERIFY_CB',
  'WOLFSSL_BASE64_ENCODE',
  'WOLFSSL_HAVE_MLKEM',
  'WOLFSSL_IP_ALT_NAME',
]
foreach feature : wolfssl_needs + ['WOLFSSL_AESNI', 'WOLFSSL_ARMASM']
  wolfssl_has += {
    feature: cc.compiles(
      '#include <wolfssl/options.h>\n#include <wolfssl/ssl.h>\n#ifndef @0@\n#error\n#endif'.format(feature),
      dependencies: wolfssl,
    ),
  }
  if feature in wolfssl_needs and not wolfssl_has[feature]
    error('wolfSSL was built without @0@; see packaging/build-libraries.'.format(feature))
  endif
endforeach
if not wolfssl_has['WOLFSSL_AESNI'] and not wolfssl_has['WOLFSSL_ARMASM']
  warning('This wolfSSL has no hardware AES, and will encrypt about 30 times more slowly.')
endif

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
