modules += ['solvers/algebra', 'solvers/ascent', 'solvers/examples', 'solvers/regularizer']
