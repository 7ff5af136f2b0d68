/* The BLAS loops' threads, whose symbols are hidden in another module. */
#include "cpu/loops/threads.c"
