#define LOOPS complex64_avx2
#define REAL_BYTES 4
#define PARTS 2
#define AVX2
#include "instance.h"
