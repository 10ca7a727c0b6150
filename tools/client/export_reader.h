/* Reads an export an event at a time, and checks all that can be told from the file alone: that
 * each line is an event, that they are one session's and in order, and that the last is there. */
#pragma once

#include "proto/wire/types.h"

#include <stdio.h>

/* Zero it but for `file`, which stays the caller's. */
typedef struct {
    FILE *file;
    int64_t line;    /* the number of the last one read */
    int64_t seq;     /* of the last event */
    int64_t through; /* the seq that the file says it ends with, if it says so */
    char *session;
    buf_t text; /* of that line */
} export_reader_t;

/* Gives 1 with the next event of a type that is known, 0 at the end of a whole export, and
 * otherwise -1 with an error that names the line. The first event is a `session.created`. */
int export_reader_next(export_reader_t *self, arena_t *arena, event_t *event, err_t *err);

void export_reader_free(export_reader_t *self);
