program
crash ./prog
python3 "$src/wrap.py"
