modules += ['parts/evaluation', 'parts/losses']
