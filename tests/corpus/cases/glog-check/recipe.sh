keep_frames g++ -o prog "$src/prog.cc" -lglog
crash ./prog
