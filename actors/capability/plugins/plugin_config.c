#include "actors/capability/plugins/plugin_config.h"

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_ino == other->st_ino && one->st_size == other->st_size &&
           one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
           one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

void plugin_config_refresh(plugin_config_t *self)
{
    struct stat now;
    if (stat(self->path, &now) != 0)
        now = (struct stat){0};
    if (self->was_read && is_same_file(&now, &self->seen) && !*self->trouble.text)
        return;
    self->was_read = true;
    self->seen = now;

    arena_t *arena = arena_new();
    config_t config;
    if (config_read(arena, self->path, &config, &self->trouble) != 0) {
        arena_destroy(&arena);
        return;
    }
    arena_destroy(&self->arena);
    self->arena = arena;
    self->plugins = config.plugins;
    self->memory_max = config.limits.memory;
    self->trouble = (err_t){0};
    self->revision++;
}
