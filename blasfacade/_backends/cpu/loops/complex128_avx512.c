#define LOOPS complex128_avx512
#define REAL_BYTES 8
#define PARTS 2
#define PACK_BYTES 64
#include "instance.h"
