# The tools that bench/run drives. They share no code with the proxy that they measure.
bench_root = include_directories('..')

bench_common = static_library(
  'bench-common',
  files(
    'tools/loopback.c',
    'tools/message.c',
    'tools/net.c',
    'tools/payload.c',
    'tools/tool.c',
  ),
  include_directories: bench_root,
  dependencies: liburing,
)

load_sources = files(
  'tools/bytes.c',
  'tools/histogram.c',
  'tools/http1.c',
  'tools/http2.c',
  'tools/link.c',
  'tools/load.c',
  'tools/request.c',
  'tools/tls.c',
)

foreach name, tool : {
  'forwarder': {'sources': files('tools/forwarder.c', 'tools/splicer.c')},
  'load': {'sources': load_sources, 'needs': [dependency('wolfssl'), dependency('libnghttp2')]},
  'origin': {'sources': files('tools/origin.c')},
}
  executable(
    name,
    tool['sources'],
    include_directories: bench_root,
    link_with: bench_common,
    dependencies: [liburing] + tool.get('needs', []),
  )
endforeach
