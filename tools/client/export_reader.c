#include "tools/client/export_reader.h"

#include "proto/base/json.h"
#include "proto/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BOM "\uFEFF"
#define TYPE_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789._-"

/* 1, or 0 at the end of the file. Not getline, which would take in an endless line. */
static int read_line(export_reader_t *self, err_t *err)
{
    buf_truncate(&self->text, 0);
    int byte = 0;
    while ((byte = getc_unlocked(self->file)) != EOF && byte != '\n' &&
           self->text.size <= FRAME_SIZE_MAX)
        buf_putc(&self->text, (char)byte);
    if (byte == EOF && !self->text.size && !ferror(self->file))
        return 0;
    self->line++;
    if (ferror(self->file))
        return err_errno(err, "it cannot be read");
    if (self->text.size > FRAME_SIZE_MAX)
        return err_set(err, "it is over the limit of %d MiB", FRAME_SIZE_MAX / MIB);
    if (text_starts(buf_text(&self->text), BOM))
        buf_consume(&self->text, strlen(BOM));
    return 1;
}

/* For a line that is not JSON: how another program may have reshaped the export, or NULL. */
static const char *reshaping_of(const export_reader_t *self, arena_t *arena)
{
    const char *line = text_line(arena, buf_text(&self->text), KIB);
    const char *end = strchr(buf_text(&self->text), '\r');
    if (!self->session && *line == '[')
        return "it is a JSON array, and an export has one event a line; `jq -c '.[]'` makes that";
    if (!self->session && text_equal(line, "{"))
        return "it is indented, and an export has one event a line; `jq -c .` makes that";
    if (text_starts(line, "```") || text_starts(line, "//") || *line == '#')
        return "it is a comment or Markdown, which an export does not have; take it out";
    return end && end[1] == '{' ? "its lines end in CR alone; `tr '\\r' '\\n'` mends that" : NULL;
}

static int explain_syntax(const export_reader_t *self, arena_t *arena, err_t *err)
{
    if (err->number == E2BIG)
        return err_set(err, "it is no export (%s)", err->text + strlen("line 1: "));
    const char *reshaping = reshaping_of(self, arena);
    if (reshaping)
        return err_set(err, "%s", reshaping);
    return err_set(err, "it is not JSON (%s), so the file is cut short or is no export",
                   text_starts(err->text, "line 1: ") ? strchr(err->text, ':') + 2 : "too long");
}

static int parse(const export_reader_t *self, arena_t *arena, event_t *event, err_t *err)
{
    const buf_t *text = &self->text;
    if (!text_is_valid(text->data, text->size))
        return err_set(err,
                       "it is not UTF-8, which an export is; if a shell or an editor has saved "
                       "it in another encoding, convert it back");
    json_object *json = NULL;
    if (json_parse_wrapped(arena, text->data, text->size, &json, err) != 0)
        return explain_syntax(self, arena, err);
    if (record_from_json(arena, json, &kind_event, event, err) != 0)
        return err_wrap(err, "it is no event of `troupe export`");
    /* An unknown type is skipped as a later release's, but no release would spell one so. */
    const char *type = json_str(json, "type");
    if (!event->type && type &&
        (!*type || type[strspn(type, TYPE_LETTERS)] || text_ends(type, ".")))
        return err_set(err, "its `type`, \"%s\", has been altered; export it again",
                       text_line(arena, type, NAME_SIZE_MAX));
    return 0;
}

static int check_place(export_reader_t *self, const event_t *event, err_t *err)
{
    if (!self->session) {
        if (event->type != EVENT_SESSION_CREATED || !event->session)
            return err_set(err, "it is no `session.created`, which `troupe export` starts with");
        self->session = mem_strdup(event->session);
        self->through = event->session_created.through;
    } else if (!event->type) {
        /* All that is known of a type from a later release is that it may be the last. */
        self->seq = event->seq == self->through ? event->seq : self->seq;
        return 0;
    } else if (event->type == EVENT_SESSION_CREATED || !text_equal(event->session, self->session)) {
        return err_set(err, "it is of another session than the lines before; import one at a time");
    }
    if (event->seq <= self->seq || (self->through && event->seq > self->through))
        return err_set(err, "its `seq` is out of order");
    self->seq = event->seq;
    return 0;
}

static int check_end(const export_reader_t *self, err_t *err)
{
    if (!self->session)
        return err_set(err, "there is no event; `troupe export` makes a file to import");
    if (self->seq < self->through)
        return err_set(err, "the file is cut short here, before event %" PRId64 "; export it again",
                       self->through);
    return 0;
}

static int next(export_reader_t *self, arena_t *arena, event_t *event, err_t *err)
{
    for (*event = (event_t){0}; !event->type;) {
        int result = read_line(self, err);
        if (result <= 0)
            return result < 0 ? -1 : check_end(self, err);
        bool is_blank = strspn(buf_text(&self->text), " \t\r") == self->text.size;
        if (!is_blank &&
            (parse(self, arena, event, err) != 0 || check_place(self, event, err) != 0))
            return -1;
    }
    return 1;
}

int export_reader_next(export_reader_t *self, arena_t *arena, event_t *event, err_t *err)
{
    int result = next(self, arena, event, err);
    return result < 0 ? err_wrap(err, "line %" PRId64, self->line ? self->line : 1) : result;
}

void export_reader_free(export_reader_t *self)
{
    free(self->session);
    buf_free(&self->text);
}
