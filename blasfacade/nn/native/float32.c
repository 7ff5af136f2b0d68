#include <stdint.h>

typedef float T;
typedef uint32_t Bits;
#define TABLE nn_float32
#include "cpu_instance.h"
