/* Keeps some work, and the programs that it starts, from changing files outside some folders,
 * wherever a link may lead. That takes Landlock; on a kernel without it there is no limit. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

/* Runs `work` under the limit, and waits for it. If the limit cannot be set, `work` is not run. */
int write_limit_run(const str_list_t *folders, void (*work)(void *context), void *context,
                    err_t *err);
