fs = import('fs')
cc = meson.get_compiler('c')

# A module is NAME.pyx, NAME.pxd or both. A kernel family is simd/NAME.c.
modules = ['arrays', 'finite', 'rows', 'runtime']
kernel_families = ['rows']
packages = ['parts', 'masked', 'online', 'solvers', 'files']
foreach package : packages
  subdir(package)
endforeach

# No contraction into FMA: every instruction set then rounds alike.
math_args = ['-ffp-contract=off', '-fno-math-errno']

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma', '-mbmi2'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mfma', '-mbmi2'],
  }
endif

kernel_sources = []
foreach family : kernel_families
  kernel_sources += 'simd' / family + '.c'
endforeach
kernels = []
foreach name, flags : instruction_sets
  kernels += static_library(
    'kernels_' + name,
    kernel_sources,
    c_args: math_args + flags + ['-DINSTRUCTION_SET=' + name],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach

# Cython resolves cimports by directory, so the interfaces are staged under their installed names.
foreach directory : ['sco', 'sco/_core']
  configure_file(input: '..' / directory / '__init__.py', output: '__init__.py', copy: true, build_subdir: directory)
endforeach
foreach package : packages
  directory = 'sco/_core' / package
  configure_file(input: '..' / directory / '__init__.py', output: '__init__.py', copy: true, build_subdir: directory)
endforeach

numpy_include = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip()
dependencies = [dependency('openmp', required: get_option('openmp')), cc.find_library('m', required: false)]
directives = [
  'language_level=3',
  'boundscheck=@0@'.format(get_option('boundscheck').to_string('True', 'False')),
  'wraparound=False',
  'cdivision=True',
  'cpow=True',
  'auto_pickle=False',
]

foreach module : modules
  directory = fs.parent('sco/_core' / module)
  if fs.exists(module + '.pxd')
    configure_file(input: module + '.pxd', output: fs.name(module) + '.pxd', copy: true, build_subdir: directory)
  endif
  if fs.exists(module + '.pyx')
    py.extension_module(
      fs.name(module),
      module + '.pyx',
      cython_args: [
        '--module-name', 'sco._core.' + module.replace('/', '.'),
        '-I', meson.current_build_dir(),
        '-X', ','.join(directives),
      ],
      c_args: math_args + ['-I' + numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION'],
      dependencies: dependencies,
      link_with: kernels,
      build_subdir: 'lib' / fs.parent(module),
      subdir: directory,
      install: true,
    )
  endif
endforeach
