#include "actors/registry/uptime.h"

#include "proto/base/file.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum { NOTE_EVERY_MS = 100 };

void uptime_open(uptime_t *self, const char *path, int64_t now_ms)
{
    *self =
        (uptime_t){.fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600), .own = {now_ms, now_ms}};
    span_t noted;
    if (read(self->fd, &noted, sizeof noted) == sizeof noted && noted.from_ms > 0 &&
        noted.to_ms > 0)
        self->earlier = (span_t){noted.from_ms, MIN(noted.to_ms, now_ms)};
}

void uptime_note(uptime_t *self, int64_t now_ms)
{
    span_t span = {self->own.from_ms, now_ms};
    if (now_ms - self->own.to_ms >= NOTE_EVERY_MS && pwrite(self->fd, &span, sizeof span, 0) > 0)
        self->own = span;
}

void uptime_close(uptime_t *self)
{
    file_close(&self->fd);
}

int64_t uptime_away_ms(const uptime_t *self, span_t span)
{
    int64_t before_ms = MIN(span.to_ms, self->own.from_ms) - span.from_ms;
    int64_t known_ms = self->earlier.to_ms - MAX(span.from_ms, self->earlier.from_ms);
    return MAX(before_ms - MAX(known_ms, 0), 0);
}
