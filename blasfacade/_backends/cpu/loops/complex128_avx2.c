#define LOOPS complex128_avx2
#define REAL_BYTES 8
#define PARTS 2
#define PACK_BYTES 32
#include "instance.h"
