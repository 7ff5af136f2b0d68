#define LOOPS complex128_portable
#define REAL_BYTES 8
#define PARTS 2
#include "instance.h"
