#include "tools/web/api/query.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

const char *ask_text(const ask_t *ask, const char *name)
{
    const char *value = visit_query(ask->visit, name);
    return value && !text_is_blank(value) ? text_repaired(ask->arena, value, strlen(value)) : NULL;
}

bool ask_cursor(const ask_t *ask, const char *name, int64_t *cursor)
{
    const char *value = ask_text(ask, name);
    *cursor = 0;
    if (!value || number_parse(value, 0, INT64_MAX, cursor))
        return true;
    visit_fail(ask->visit, STATUS_BAD_REQUEST,
               "`%s` must be a number that an earlier reply gave; reload the page", name);
    return false;
}
