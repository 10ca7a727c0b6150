#include "tools/mock-model/api.h"

#include "proto/base/text.h"

#include <string.h>

enum { NAME_SIZE_MAX = 64 };

static bool is_legal(const char *name)
{
    static const char legal[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    return name && *name && strlen(name) <= NAME_SIZE_MAX && !name[strspn(name, legal)];
}

static const char *shown(const char *text)
{
    return text ? text : "";
}

int api_note_tool(exchange_t *self, const char *name, json_object *schema, err_t *err)
{
    if (!is_legal(name) || str_list_has(&self->names, name))
        return err_set(err, "the tool name '%s' is illegal or used twice", shown(name));
    if (!api_member_is(schema, "type", "object"))
        return err_set(err, "the schema of the tool %s is not of type object", name);
    *LIST_PUSH(self->arena, &self->names) = name;
    return 0;
}

int api_note_call(exchange_t *self, const char *id, const char *name, json_object *arguments,
                  err_t *err)
{
    if (!is_legal(id) || str_list_has(&self->calls, id))
        return err_set(err, "the tool call id '%s' is illegal or used twice", shown(id));
    if (!is_legal(name))
        return err_set(err, "the call %s has the illegal tool name '%s'", id, shown(name));
    if (!json_is(arguments, json_type_object))
        return err_set(err, "a tool call's arguments are not a JSON object");
    *LIST_PUSH(self->arena, &self->calls) = id;
    *LIST_PUSH(self->arena, &self->open) = id;
    return 0;
}

int api_note_result(exchange_t *self, const char *id, err_t *err)
{
    LIST_EACH (open, &self->open) {
        if (text_equal(*open, id)) {
            LIST_DROP(&self->open, open);
            return 0;
        }
    }
    return err_set(err, "the tool result '%s' answers no open tool call", shown(id));
}

int api_check_answered(const exchange_t *self, err_t *err)
{
    return self->open.count ? err_set(err, "tool calls without a result directly after them: %s",
                                      str_list_join(&self->open, ", ", self->arena))
                            : 0;
}

const char *api_policy_error(exchange_t *self, const char *code)
{
    buf_t error = {0};
    json_format(&error, "{'code':%s,'message':'This request was stopped by a usage policy.'}",
                code);
    return buf_finish(&error, self->arena);
}

const char *api_text(exchange_t *self, json_object *content)
{
    if (json_is(content, json_type_string))
        return mem_check((char *)json_object_get_string(content));
    buf_t text = {0};
    for (size_t i = 0; i < json_count(content); i++)
        buf_puts(&text, shown(json_str(json_at(content, i), "text")));
    return buf_finish(&text, self->arena);
}

bool api_member_is(json_object *object, const char *key, const char *value)
{
    return text_equal(json_str(object, key), value);
}
