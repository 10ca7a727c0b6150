#include "proto/os/log.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LINE_SIZE_MAX = 2 * KIB, KEPT_SIZE = 32 * KIB };

static const char *log_path;

void log_bound(const char *path)
{
    log_path = path;
    log_trim();
}

void log_trim(void)
{
    struct stat info;
    if (!log_path || stat(log_path, &info) != 0 || info.st_size <= LOG_SIZE_MAX - KEPT_SIZE)
        return;
    char tail[KEPT_SIZE];
    int fd = open(log_path, O_RDWR | O_APPEND | O_CLOEXEC);
    ssize_t size = pread(fd, tail, sizeof tail, info.st_size - KEPT_SIZE);
    const char *end = size > 0 ? memchr(tail, '\n', (size_t)size) : NULL;
    if (ftruncate(fd, 0) == 0 && end)
        file_write_fd(fd, end + 1, (size_t)(tail + size - end - 1));
    file_close(&fd);
}

void log_line(const char *format, ...)
{
    char text[LINE_SIZE_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    log_trim();
    char stamp[32];
    struct tm parts;
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    buf_t line = {0};
    text_escape(&line, text);
    fprintf(stderr, "%s %s\n", stamp, buf_text(&line));
    buf_free(&line);
}
