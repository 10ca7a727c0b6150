#include "tools/cli/view/summary.h"

#include "proto/base/text.h"

style_t summary_style(const char *state)
{
    static const struct {
        const char *state;
        style_t style;
    } styles[] = {{"waiting", STYLE_NOTE}, {"review", STYLE_NOTE},  {"failed", STYLE_BAD},
                  {"passed", STYLE_GOOD},  {"running", STYLE_GOOD}, {"queued", STYLE_GOOD},
                  {"rewound", STYLE_DIM}};
    for (size_t i = 0; i < ARRAY_COUNT(styles); i++)
        if (text_equal(styles[i].state, state))
            return styles[i].style;
    return STYLE_PLAIN;
}
