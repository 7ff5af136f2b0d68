#define LOOPS complex64_avx2
#define REAL_BYTES 4
#define PARTS 2
#define PACK_BYTES 32
#include "instance.h"
