#define LOOPS float64_portable
#define REAL_BYTES 8
#define PARTS 1
#include "instance.h"
