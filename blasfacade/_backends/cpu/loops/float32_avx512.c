#define LOOPS float32_avx512
#define REAL_BYTES 4
#define PARTS 1
#define PACK_BYTES 64
#include "instance.h"
