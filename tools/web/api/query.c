#include "tools/web/api/query.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

const char *query_text(const route_args_t *args, const char *name)
{
    const char *value = httpd_query(args->request, name);
    return value && !text_is_blank(value) ? text_repaired(args->arena, value, strlen(value)) : NULL;
}

bool query_cursor(const route_args_t *args, const char *name, int64_t *cursor)
{
    const char *value = query_text(args, name);
    *cursor = 0;
    if (!value || number_parse(value, 0, INT64_MAX, cursor))
        return true;
    httpd_fail(args->request, STATUS_BAD_REQUEST,
               "`%s` must be a number that an earlier reply gave; reload the page", name);
    return false;
}
