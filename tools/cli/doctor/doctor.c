#include "tools/cli/doctor/doctor.h"

#include "proto/base/text.h"

#include <stdarg.h>
#include <string.h>

exam_finding_t *exam_find(exam_t *self, exam_verdict_t verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(self->arena, format, args);
    va_end(args);
    exam_finding_t *finding = LIST_PUSH(self->arena, &self->findings);
    *finding = (exam_finding_t){verdict, text_repaired(self->arena, text, strlen(text)), NULL};
    return finding;
}

void exam_find_error(exam_t *self, exam_verdict_t verdict, const char *text, const char *usual_fix)
{
    const char *joint = strstr(text, "; ");
    size_t size = joint ? (size_t)(joint - text) : strlen(text);
    exam_find(self, verdict, "%.*s", (int)size, text)->fix =
        joint ? arena_strdup(self->arena, joint + 2) : usual_fix;
}
