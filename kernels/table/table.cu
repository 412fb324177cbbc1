#include "cut.cu"
#include "stats.cu"
