/* JSON in tests: writing it in a line, and boiling it down to a string that one assertion can
 * check. A path is keys and indexes with dots between them, such as "body.messages.0.role"; the
 * index -1 is the last. All results last as long as the test. */
#pragma once

#include "proto/base/json.h"
#include "tests/support/support.h"

/* JSON text from a json_format template, in which ' stands for ". Pass any string that holds a
 * quote, a backslash or a % through %s. */
NEVER_NULL const char *test_json(const char *template, ...);

/* One value; an array of the values on whole lines. The test fails on anything else. */
json_object *parse_json(const char *text);
json_object *parse_lines(const char *text);

/* The value at a path, or NULL. */
json_object *dig(json_object *value, const char *path);

/* The same as text: a string as it is, and anything else as JSON, so "null" if it is missing. */
NEVER_NULL const char *dig_text(json_object *value, const char *path);

/* An array of the items that have this text at this path. */
json_object *where(json_object *items, const char *path, const char *text);

/* The text at a path in each item of this `type`, or in all for NULL, with spaces between:
 *   pluck(events, "turn.ended", "status")   "stopped completed"
 *   pluck(events, NULL, "type")             "session.created prompt ..." */
NEVER_NULL const char *pluck(json_object *items, const char *type, const char *path);

/* The same with another separator, such as "" to join the pieces of a text. */
NEVER_NULL const char *pluck_joined(json_object *items, const char *type, const char *path,
                                    const char *separator);

size_t count_of(json_object *items, const char *type);
