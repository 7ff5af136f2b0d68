#define LOOPS float64_avx512
#define REAL_BYTES 8
#define PARTS 1
#define PACK_BYTES 64
#include "instance.h"
