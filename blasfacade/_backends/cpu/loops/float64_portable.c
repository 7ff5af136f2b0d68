#define LOOPS float64_portable
#define REAL_BYTES 8
#define PARTS 1
#define PACK_BYTES 16
#include "instance.h"
