modules += [
  'solvers/algebra',
  'solvers/ascent',
  'solvers/coordinates',
  'solvers/examples',
  'solvers/regularizer',
  'solvers/symmetric',
]
kernel_families += ['products', 'sweeps']
