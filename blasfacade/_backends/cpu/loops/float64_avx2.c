#define LOOPS float64_avx2
#define REAL_BYTES 8
#define PARTS 1
#define PACK_BYTES 32
#include "instance.h"
