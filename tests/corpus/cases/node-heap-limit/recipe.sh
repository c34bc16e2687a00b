crash "$(command -v node)" --max-old-space-size=20 "$src/prog.js"
