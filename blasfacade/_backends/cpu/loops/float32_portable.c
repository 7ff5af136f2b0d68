#define LOOPS float32_portable
#define REAL_BYTES 4
#define PARTS 1
#include "instance.h"
