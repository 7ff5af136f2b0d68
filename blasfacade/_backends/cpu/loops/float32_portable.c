#define LOOPS float32_portable
#define REAL_BYTES 4
#define PARTS 1
#define PACK_BYTES 16
#include "instance.h"
