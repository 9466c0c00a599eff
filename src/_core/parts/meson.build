modules += [
  'parts/domains',
  'parts/evaluation',
  'parts/lanes',
  'parts/losses',
  'parts/norms',
  'parts/oracles',
  'parts/steepness',
  'parts/thresholds',
]
kernel_families += ['thresholds']
