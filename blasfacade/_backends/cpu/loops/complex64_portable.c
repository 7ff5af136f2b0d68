#define LOOPS complex64_portable
#define REAL_BYTES 4
#define PARTS 2
#define PACK_BYTES 16
#include "instance.h"
