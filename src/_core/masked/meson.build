modules += []
