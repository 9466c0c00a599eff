modules += [
  'solvers/algebra',
  'solvers/ascent',
  'solvers/coordinates',
  'solvers/examples',
  'solvers/regularizer',
]
kernel_families += ['sweeps']
