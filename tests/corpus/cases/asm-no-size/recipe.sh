program "$src/blend.s"
crash ./prog
