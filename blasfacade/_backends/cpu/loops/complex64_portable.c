#define LOOPS complex64_portable
#define REAL_BYTES 4
#define PARTS 2
#include "instance.h"
