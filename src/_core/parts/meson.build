modules += [
  'parts/domains',
  'parts/evaluation',
  'parts/losses',
  'parts/norms',
  'parts/oracles',
  'parts/steepness',
]
