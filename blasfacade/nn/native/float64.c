#include <stdint.h>

typedef double T;
typedef uint64_t Bits;
#define TABLE nn_float64
#include "cpu_instance.h"
