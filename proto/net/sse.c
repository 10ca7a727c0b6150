#include "proto/net/sse.h"

#include "proto/base/text.h"
#include "proto/wire/limits.h"

#include <string.h>

#define BOM "\uFEFF"

enum { SCAN_SIZE_MAX = 512 };

/* If the line is this field, cuts it down to the value. */
static bool take_field(bytes_t *line, const char *field)
{
    size_t size = strlen(field);
    if (!text_starts(line->data, field) || (line->size > size && line->data[size] != ':'))
        return false;
    bytes_skip(line, line->size > size ? size + 1 : size);
    bytes_skip(line, *line->data == ' ');
    return true;
}

static void set_field(buf_t *field, bytes_t value)
{
    buf_truncate(field, 0);
    buf_add(field, value.data, value.size);
}

static void start_event(sse_t *self)
{
    buf_truncate(&self->name, 0);
    buf_truncate(&self->data, 0);
    self->has_data = self->has_event = false;
}

static void end_line(sse_t *self)
{
    bytes_t line = {buf_text(&self->line), self->line.size};
    if (!self->past_first_line && text_starts(line.data, BOM))
        bytes_skip(&line, strlen(BOM));
    self->past_first_line = true;

    if (!line.size && self->has_data) {
        self->has_event = true;
    } else if (!line.size) {
        start_event(self);
    } else if (take_field(&line, "data")) {
        if (self->has_data)
            buf_putc(&self->data, '\n');
        buf_add(&self->data, line.data, line.size);
        self->has_data = true;
    } else if (take_field(&line, "event")) {
        set_field(&self->name, line);
    } else if (take_field(&line, "id")) {
        set_field(&self->id, line);
    } else if (take_field(&line, "retry")) {
        set_field(&self->retry, line);
    }
    buf_truncate(&self->line, 0);
}

/* The size of the next line, searched in bounded steps: otherwise a stream with only CRs would be
 * scanned to its end for each line. */
static size_t line_size(bytes_t input)
{
    size_t size = input.size < SCAN_SIZE_MAX ? input.size : SCAN_SIZE_MAX;
    const char *end = memchr(input.data, '\n', size);
    size = end ? (size_t)(end - input.data) : size;
    end = memchr(input.data, '\r', size);
    return end ? (size_t)(end - input.data) : size;
}

sse_result_t sse_next(sse_t *self, bytes_t *input)
{
    if (self->has_event)
        start_event(self);
    while (input->size && !self->has_event) {
        bytes_skip(input, self->after_cr && *input->data == '\n');
        self->after_cr = false;

        size_t size = line_size(*input);
        if (self->name.size + self->data.size + self->line.size + size > CONTENT_SIZE_MAX)
            return SSE_TOO_LARGE;
        buf_add(&self->line, input->data, size);
        bytes_skip(input, size);

        if (input->size && (*input->data == '\n' || *input->data == '\r')) {
            self->after_cr = *input->data == '\r';
            bytes_skip(input, 1);
            end_line(self);
        }
    }
    if (self->has_event)
        return SSE_EVENT;
    /* Free the buffers between events, since an executor may have a thousand idle streams. */
    if (!self->line.size && !self->has_data) {
        buf_free(&self->line);
        buf_free(&self->data);
    }
    return SSE_MORE;
}

void sse_free(sse_t *self)
{
    buf_free(&self->name);
    buf_free(&self->data);
    buf_free(&self->id);
    buf_free(&self->retry);
    buf_free(&self->line);
    *self = (sse_t){0};
}
