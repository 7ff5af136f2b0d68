#define LOOPS complex64_avx512
#define REAL_BYTES 4
#define PARTS 2
#define PACK_BYTES 64
#include "instance.h"
