/* The config's plugins, as of the last time that the file made sense. */
#pragma once

#include "store/config/config.h"

#include <sys/stat.h>

/* A zeroed one with a path is ready for use. */
typedef struct {
    const char *path;
    config_program_list_t plugins;
    int64_t revision; /* rises with each good reading */
    err_t trouble;    /* empty unless the file is broken now */

    arena_t *arena;
    bool looked;
    struct stat seen;
} catalog_t;

/* Reads the file if it has changed. What was borrowed from the catalog goes stale. */
void catalog_refresh(catalog_t *self);

/* NULL if there is none of that name. */
const config_program_t *catalog_find(const catalog_t *self, const char *name);

void catalog_free(catalog_t *self);
