// Which sizes a row may have.
#pragma once
#include "contract.h"

// `rowBytes` and `fixedBytes` are as in a job.
INLINE bool isRowSize(u32 size, u32 rowBytes, u32 fixedBytes) {
  if (rowBytes) return size == rowBytes;
  return size >= fixedBytes && size <= MOST_BATCH_BYTES && size % 8 == 0;
}
