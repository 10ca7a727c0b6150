#include "actors/executor/model/dialect.h"

#include "proto/base/text.h"

#define ENUM(name, ...) __VA_ARGS__
#define VALUE(api, name, file) extern const dialect_t dialect_##file;
#include "proto/wire/apis.def"
#undef VALUE

const dialect_t *dialect_of(api_t api)
{
    static const dialect_t *const dialects[] = {
#define VALUE(api, name, file) [api] = &dialect_##file,
#include "proto/wire/apis.def"
    };
    return dialects[api];
}

void dialect_dispatch(const reader_t *readers, const char *type, reply_t *reply, json_object *event)
{
    while (readers->type && !text_equal(readers->type, type))
        readers++;
    if (readers->type)
        readers->read(reply, event);
}

void dialect_put_tools(buf_t *out, const history_t *history, const char *template)
{
    if (!history->tools.count)
        return;
    json_format(out, ",'tools':[");
    LIST_EACH (tool, &history->tools) {
        json_put_comma(out);
        json_format(out, template, tool->name, tool->description, tool->parameters);
    }
    buf_putc(out, ']');
}

void dialect_put_image_url(buf_t *out, const attachment_t *image)
{
    buf_t url = {0};
    buf_printf(&url, "data:%s;base64,", image->type);
    buf_puts(&url, image->data);
    json_put_bytes(out, url.data, url.size);
    buf_free(&url);
}

void dialect_read_usage(reply_t *reply, json_object *usage, const char *input, const char *details,
                        const char *output)
{
    reply_count(&reply->usage.input, usage, input);
    reply_count(&reply->usage.output, usage, output);
    reply_count(&reply->usage.cached, json_get(usage, details), "cached_tokens");
    reply_count(&reply->usage.cache_write, json_get(usage, details), "cache_write_tokens");
}
