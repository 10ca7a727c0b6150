/* The parameters of a GET. */
#pragma once

#include "tools/web/api/api.h"

/* As valid UTF-8; NULL if it is missing or blank. */
const char *query_text(const route_args_t *args, const char *name);

/* A seq, which is 0 if it is missing. If it is no such number, answers 400 and gives false. */
bool query_cursor(const route_args_t *args, const char *name, int64_t *cursor);
