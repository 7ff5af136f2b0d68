#define LOOPS complex128_portable
#define REAL_BYTES 8
#define PARTS 2
#define PACK_BYTES 16
#include "instance.h"
