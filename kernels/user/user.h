// What comes ahead of a user's source.
#pragma once
#include "../collectives.h"
#include "../column.h"
#include "cuda-names.h"
#include "signature.h"
