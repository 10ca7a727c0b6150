#include "proto/base/log.h"

#include "proto/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LOG_SIZE_MAX = MIB };

void log_line(const char *format, ...)
{
    char text[2 * KIB];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    struct stat info;
    if (fstat(STDERR_FILENO, &info) == 0 && info.st_size > LOG_SIZE_MAX &&
        ftruncate(STDERR_FILENO, 0) != 0)
        return;

    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    buf_t line = {0};
    text_escape(&line, text);
    fprintf(stderr, "%s %s\n", stamp, buf_text(&line));
    buf_free(&line);
}
