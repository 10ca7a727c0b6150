#include "store/config/notifier.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "store/config/redact.h"
#include "store/config/settings.h"

#include <string.h>

enum { PRINTED_SIZE_MAX = 300 };

/* NULL if there is no page to link to. */
static const char *link_of(arena_t *arena, const char *page, const char *session,
                           const char *request)
{
    if (!page)
        return NULL;
    const char *link = ARENA_CONCAT(arena, page, text_ends(page, "/") ? "" : "/");
    if (session)
        link = ARENA_CONCAT(arena, link, "#/session/", session);
    return request ? ARENA_CONCAT(arena, link, "/request/", request) : link;
}

notifier_run_t notifier_run(arena_t *arena, const secrets_t *secrets, const char *poster,
                            const char *session, const notification_t *notification)
{
    const notifier_t *notifier = &secrets->notifier;
    const char *link = link_of(arena, notifier->web_url, session, notification->request);
    const char *text =
        link ? ARENA_CONCAT(arena, notification->text, "\n", link) : notification->text;
    notifier_run_t run = {0};
    if (notifier->command) {
        *LIST_PUSH(arena, &run.argv) = notifier->command;
        LIST_PUSH_ALL(arena, &run.argv, &notifier->args);
        *LIST_PUSH(arena, &run.argv) = notification->title;
        *LIST_PUSH(arena, &run.argv) = text;
        return run;
    }
    buf_t order = {0};
    json_format(&order, "{'url':%s,'title':%s,'text':%s,'link':%s,", notifier->url,
                notification->title, text, link);
    json_format(&order, "'proxy':%s,'no_proxy':%s,'ca_file':%s}",
                settings_proxy(arena, &secrets->env, notifier->url), secrets->no_proxy,
                secrets->ca_file);
    *LIST_PUSH(arena, &run.argv) = poster;
    run.input = buf_finish_bytes(&order, arena);
    return run;
}

const char *notifier_failure(arena_t *arena, const secrets_t *secrets, const char *outcome,
                             bytes_t printed)
{
    const notifier_t *notifier = &secrets->notifier;
    /* Any argument may be a token, and a command that fails often repeats them. */
    const char *said = redact_bytes(arena, secrets, printed);
    LIST_EACH (argument, &notifier->args)
        said = text_redact(arena, said, *argument);
    said = text_line(arena, text_redact(arena, said, notifier->url), PRINTED_SIZE_MAX);
    if (notifier->url && *said)
        return ARENA_CONCAT(arena, "the POST to its url failed: ", said);
    return ARENA_CONCAT(arena, notifier->url ? "the POST to its url " : "its command ", outcome,
                        *said ? ": " : "", said);
}
