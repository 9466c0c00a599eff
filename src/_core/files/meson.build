modules += ['files/decimals', 'files/svmlight']
