modules += [
  'online/kernels',
  'online/iterate',
  'online/scaled',
  'online/calendar',
  'online/shrunk',
  'online/separable',
  'online/linked',
  'online/eager',
  'online/feeds',
  'online/pace',
  'online/steady',
  'online/loop',
  'online/masked',
]
kernel_families += ['steps']
