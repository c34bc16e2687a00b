program
crash prlimit --stack=$((8 << 20)): ./prog
