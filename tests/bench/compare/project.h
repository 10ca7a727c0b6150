/* The git repository that a job works in. At step N the job prints chapter N, a file of source
 * whose last line gives that number. Steps count from 1. */
#pragma once

#include "proto/base/arena.h"

#define CHAPTER_PATH "chapters/%d.c"
#define CHAPTER_END "/* That was chapter "

/* Without its final newline, which an agent may trim. */
const char *project_chapter(arena_t *arena, int step);

/* Makes a clone for each job. The count of files includes the chapters. */
void project_make(int file_count, int chapter_count, int job_count);

/* The folder of a job's clone, with its .git as it was at first and its files in the page cache. */
const char *project_fresh_clone(int job);
