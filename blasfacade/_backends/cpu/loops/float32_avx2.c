#define LOOPS float32_avx2
#define REAL_BYTES 4
#define PARTS 1
#define AVX2
#include "instance.h"
