/* Whole files and folders. A failure leaves its errno in err->number. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

#include <sys/types.h>

/* Reads to the end; the bytes have a NUL after them. Past `size_max` it fails with EFBIG. */
int file_read(arena_t *arena, const char *path, size_t size_max, bytes_t *content, err_t *err);

/* The same from a descriptor, which `name` stands for in an error. */
int file_read_fd(arena_t *arena, int fd, const char *name, size_t size_max, bytes_t *content,
                 err_t *err);

/* Writes all the bytes, repeating short writes. Returns -1 and sets errno on failure. */
int file_write_fd(int fd, const void *data, size_t size);

/* A file in memory, open at its start. As a program's input it needs no feeding, and no room on the
 * disk. -1 and errno if it cannot be made. */
int file_in_memory(bytes_t content);

/* Adds to a file, or makes it with mode 0600, and does not wait for the disk. -1 and errno if it
 * cannot. */
int file_append(const char *path, bytes_t content);

/* Puts a file of mode 0600 at `path`, whole or not at all, and returns once that is on disk. It
 * writes PATH.new first, so two processes that may save the same path need a lock. */
int file_save(const char *path, bytes_t content, err_t *err);

/* Removes a file if it is there, and returns once that is on disk. */
int file_remove(const char *path, err_t *err);

/* Makes a folder and those above it that are missing. */
int file_make_folder(const char *path, mode_t mode, err_t *err);

/* Syncs the folder that contains `path`, so that its creation or renaming survives a crash. */
int file_sync_entry(const char *path, err_t *err);

/* The sorted names in a folder, less those that start with a dot. None if it cannot be read. */
str_list_t file_list(arena_t *arena, const char *folder);

/* Removes a file, or a folder and all in it, as far as it can. */
void file_remove_tree(const char *path);

bool file_exists(const char *path);

/* The real path of a folder, or NULL with the reason why it is none. */
char *file_real_folder(arena_t *arena, const char *path, err_t *err);

/* The path without its last part. */
NEVER_NULL char *file_parent(arena_t *arena, const char *path);

/* The rest of a path below a folder, by their text alone: "." for the folder itself, and NULL for a
 * path outside it. */
const char *file_below(const char *folder, const char *path);

/* The media type of a PNG, JPEG, GIF or WebP image, told by its first bytes; otherwise NULL. */
const char *file_image_type(bytes_t content);

/* Closes *fd unless it is -1, which it becomes. */
void file_close(int *fd);

/* Raises this process's soft limit on open files to the hard limit. */
void file_raise_limit(void);
