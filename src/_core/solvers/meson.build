modules += ['solvers/regularizer']
