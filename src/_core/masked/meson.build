modules += [
  'masked/descent',
  'masked/examples',
  'masked/generated',
  'masked/generator',
  'masked/population',
  'masked/ridge',
  'masked/roots',
  'masked/stored',
]
kernel_families += ['confidences', 'histogram', 'masks']
