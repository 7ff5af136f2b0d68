#define LOOPS float32_avx2
#define REAL_BYTES 4
#define PARTS 1
#define PACK_BYTES 32
#include "instance.h"
