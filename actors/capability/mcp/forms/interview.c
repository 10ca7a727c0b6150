#include "actors/capability/mcp/forms/interview.h"

#include "proto/base/text.h"
#include "store/config/redact.h"

FIELDS_FUNCTION(interview, interview_t, INTERVIEW_FIELDS(AS_FIELD))
const kind_t kind_interview = RECORD_KIND(interview, interview_t);

const char *interview_add(interview_t *self, arena_t *arena, arena_t *scratch, const char *id,
                          json_object *form)
{
    const char *fault = form_check(scratch, form);
    if (fault)
        return fault;
    if (self->ids.count == INTERVIEW_FORM_COUNT_MAX)
        return arena_printf(scratch, "%d forms wait already, which is the limit",
                            INTERVIEW_FORM_COUNT_MAX);
    *LIST_PUSH(arena, &self->ids) = arena_strdup(arena, id);
    *LIST_PUSH(arena, &self->forms) = json_text(arena, form);
    return NULL;
}

bool interview_drop(interview_t *self, const char *id)
{
    size_t at = 0;
    while (at < self->ids.count && !text_equal(self->ids.items[at], id))
        at++;
    if (at == self->ids.count)
        return false;
    LIST_DROP(&self->ids, &self->ids.items[at]);
    LIST_DROP(&self->forms, &self->forms.items[at]);
    /* A question of this form may be on its way to the log, so its step is not used again. */
    if (at == 0)
        *self = (interview_t){self->ids, self->forms, .step = self->step + 1};
    return true;
}

const char *interview_current(const interview_t *self)
{
    return self->ids.count ? *self->ids.items : NULL;
}

static void mask(arena_t *arena, const server_t *server, const secrets_t *secrets,
                 const char **text)
{
    if (*text)
        *text = redact_content(arena, server,
                               redact_bytes(arena, secrets, (bytes_t){*text, strlen(*text)}));
}

request_opened_event_t interview_question(const interview_t *self, arena_t *scratch,
                                          const server_t *server, const secrets_t *secrets)
{
    json_object *form = json_parse_object(scratch, *self->forms.items);
    /* The summary may cut the message, and half a secret would not be found. */
    const char *message = json_str(form, "message");
    mask(scratch, server, secrets, &message);
    json_object_object_add(form, "message", json_object_new_string(message));
    request_opened_event_t question =
        form_question(scratch, form, (size_t)self->index, server->name, self->unfit);
    question.step = self->step + 1;
    const char *preset = question.preset;
    const char **texts[] = {&question.summary, &question.detail, &question.field, &question.preset};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        mask(scratch, server, secrets, texts[i]);
    LIST_EACH (option, &question.options)
        mask(scratch, server, secrets, option);
    if (!text_equal(preset, question.preset))
        question.preset = FORM_SKIP;
    return question;
}

bool interview_awaits(const interview_t *self, const call_t *question)
{
    return self->ids.count && question->step == self->step + 1;
}

const char *interview_take(interview_t *self, arena_t *arena, arena_t *scratch, const char *answer)
{
    json_object *form = json_parse_object(scratch, *self->forms.items);
    form_answer_t read = form_read_answer(scratch, form, (size_t)self->index, answer);
    if (read.declines)
        return FORM_DECLINED;
    if (read.member)
        *LIST_PUSH(arena, &self->content) = arena_strdup(arena, read.member);
    self->unfit = arena_strdup(arena, read.unfit);
    if (!read.unfit && (size_t)++self->index == form_question_count(form))
        return arena_printf(scratch, "{\"action\":\"accept\",\"content\":{%s}}",
                            str_list_join(&self->content, ",", scratch));
    self->step++;
    return NULL;
}
