cmocka = dependency('cmocka')

foreach name : [
  'config',
  'config_file',
  'config_option',
]
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [core, cmocka]))
endforeach
