#include "cut.cu"
#include "stats.cu"
#include "text.cu"
