modules += [
  'parts/distances',
  'parts/domains',
  'parts/evaluation',
  'parts/kernels',
  'parts/lanes',
  'parts/losses',
  'parts/margins',
  'parts/medians',
  'parts/norms',
  'parts/oracles',
  'parts/steepness',
  'parts/thresholds',
  'parts/triangles',
  'parts/vectors',
]
kernel_families += ['distances', 'thresholds']
