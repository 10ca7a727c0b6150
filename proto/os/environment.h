/* Variables in a list of NAME=value, such as the environment that travels with a prompt. */
#pragma once

#include "proto/base/list.h"

/* This process's environment, borrowed until it is changed. */
str_list_t environment_own(void);

/* NULL if the variable is not set. */
const char *environment_value(const str_list_t *env, const char *name);

/* NULL also if it is empty. */
const char *environment_unless_empty(const str_list_t *env, const char *name);
