/* The config's `limits`. */
#pragma once

#include "store/config/reader.h"

read_fn read_limits; /* config_limits_t */
