#define LOOPS float64_avx2
#define REAL_BYTES 8
#define PARTS 1
#define AVX2
#include "instance.h"
