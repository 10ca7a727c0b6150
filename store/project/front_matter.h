/* Markdown that may start with YAML between two lines of dashes, as people really write it. */
#pragma once

#include "proto/base/json.h"
#include "store/project/survey.h"

typedef struct {
    json_object *fields; /* an object, whose scalars are all strings; the arena owns it */
    const char *body;
} page_t;

/* A field that is not YAML, such as one with an unquoted colon, is taken as text. It fails for a
 * repeated key, a missing closing line, and front matter that is too large or too deep. */
int front_matter_parse(arena_t *arena, const char *text, page_t *page, err_t *err);

/* survey_read, and then front_matter_parse. */
int front_matter_read(survey_t *survey, source_t file, size_t size_max, page_t *page, err_t *err);

/* A field as one line of text, or NULL. */
const char *front_matter_line(arena_t *arena, const page_t *page, const char *key);

/* The field `description`, or else the first line of the text. */
const char *front_matter_description(arena_t *arena, const page_t *page);

/* A YAML list, or text that is split at the commas and spaces outside parentheses. */
str_list_t front_matter_list(arena_t *arena, const page_t *page, const char *key);

/* `otherwise` is for a field that is missing, or says neither yes nor no. */
bool front_matter_flag(const page_t *page, const char *key, bool otherwise);
