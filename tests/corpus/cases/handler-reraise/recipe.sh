program -fno-align-functions -fno-toplevel-reorder -fcf-protection=none
crash ./prog
