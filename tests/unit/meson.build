cmocka = dependency('cmocka')

foreach name : [
  'chain',
  'config',
  'config_file',
  'config_option',
  'engine',
  'http1',
  'loop',
  'timer',
]
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [core, cmocka]))
endforeach
