/* What the plugins need of the user's config, as of the last time that the file was valid. */
#pragma once

#include "store/config/config.h"

#include <sys/stat.h>

/* A plugin_config_t that is zeroed but for `path` is ready for use. Its owner destroys `arena`. */
typedef struct {
    const char *path;
    config_program_list_t plugins;
    int64_t memory_max; /* of each run */
    int64_t revision;   /* rises with each good reading */
    err_t trouble;      /* empty unless the file is broken now */

    arena_t *arena;
    bool was_read;
    struct stat seen;
} plugin_config_t;

/* Reads the file if it has changed, which invalidates pointers into `plugins`. */
void plugin_config_refresh(plugin_config_t *self);
