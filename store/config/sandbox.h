/* The config's `sandbox`: true, false, or an object of bounds. */
#pragma once

#include "store/config/reader.h"

read_fn read_sandbox; /* sandbox_t */
