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

foreach name, sources : {
  'forwarder': files('tools/forwarder.c', 'tools/splicer.c'),
  'load': files('tools/histogram.c', 'tools/load.c', 'tools/request.c'),
  'origin': files('tools/origin.c'),
}
  executable(
    name,
    sources,
    include_directories: bench_root,
    link_with: bench_common,
    dependencies: liburing,
  )
endforeach
