program -fno-stack-protector -U_FORTIFY_SOURCE
crash ./prog
