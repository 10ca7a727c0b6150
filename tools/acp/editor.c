#include "tools/acp/editor.h"

#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"

#include <time.h>

enum { MESSAGE_ID_SIZE = 12 };

int editor_config(editor_t *self, arena_t *arena, config_t *config, err_t *err)
{
    if (config_read(arena, self->home->config, config, err) != 0)
        return -1;
    const char *warnings = str_list_join(&config->warnings, "\ntroupe: warning: ", arena);
    if (*warnings && !text_equal(warnings, self->warned))
        fprintf(stderr, "troupe: warning: %s\n", text_escaped(arena, warnings));
    mem_assign(&self->warned, warnings);
    return 0;
}

config_t editor_lenient_config(editor_t *self)
{
    config_t config;
    editor_config(self, self->scratch, &config, &(err_t){0});
    return config;
}

buf_t *editor_open_update(editor_t *self, const char *session, const char *kind)
{
    jsonrpc_open_notification(self->out, "session/update");
    json_format(self->out, "{'sessionId':%s,'update':{'sessionUpdate':%s", session, kind);
    return self->out;
}

void editor_close_update(editor_t *self)
{
    buf_puts(self->out, "}}");
    jsonrpc_close(self->out);
}

void editor_update(editor_t *self, const char *session, const char *kind, const char *fields, ...)
{
    va_list args;
    va_start(args, fields);
    json_vformat(editor_open_update(self, session, kind), fields, args);
    va_end(args);
    editor_close_update(self);
}

/* The blank lines are for editors that know no messageId, and join all that they get. */
void editor_remark(editor_t *self, const char *session, const char *text)
{
    editor_update(self, session, "agent_message_chunk",
                  ",'messageId':%s,'content':{'type':'text','text':%s}",
                  hash_random_id(self->scratch, MESSAGE_ID_SIZE),
                  arena_printf(self->scratch, "\n\n%s\n\n", text));
}

void editor_notice(editor_t *self, const char *session, const char *text)
{
    if (self->shows_notices && *text)
        editor_update(self, session, "notice", ",'severity':'warning','title':%s", text);
    else
        editor_remark(self, session, text);
}

const char *editor_verbatim(arena_t *arena, const char *text)
{
    size_t ticks = 2;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        ticks = strspn(at, "`") > ticks ? strspn(at, "`") : ticks;
    char *fence = memset(arena_alloc(arena, ticks + 2), '`', ticks + 1);
    return arena_printf(arena, "%s\n%s%s%s", fence, text, text_ends(text, "\n") ? "" : "\n", fence);
}

const char *editor_time(arena_t *arena, int64_t time_ms)
{
    char text[64];
    struct tm utc = {0};
    gmtime_r(&(time_t){time_ms / SECOND_MS}, &utc);
    strftime(text, sizeof text, "%FT%T", &utc);
    return arena_printf(arena, "%s.%03dZ", text, (int)(time_ms % SECOND_MS));
}
