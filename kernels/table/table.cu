#include "cut.cu"
#include "decode.cu"
#include "stats.cu"
#include "text.cu"
