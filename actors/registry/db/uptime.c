#include "actors/registry/db/uptime.h"

#include "proto/os/file.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    NOTE_EVERY_MS = 100,
    /* The two clocks are not read at the same instant. */
    STEP_MIN_MS = 100,
    /* The steady clock runs on while a container is frozen or a virtual machine is paused. Such a
     * gap shows only as a late timer. */
    TICK_MS = 500,
    LATE_MIN_MS = 1000,
};

typedef struct {
    int64_t from_ms;
    int64_t to_ms;
} span_t;

typedef struct {
    int64_t head; /* the last seq before the gap */
    int64_t size_ms;
} gap_t;

struct uptime {
    peer_t *peer;
    arena_t *arena;
    int fd;
    span_t earlier; /* in which the last instance is known to have run */
    span_t own;     /* the same for this instance, as it was last noted */
    int64_t started_ms;
    int64_t started_head;
    int64_t offset_ms;   /* from the steady clock to the wall clock */
    int64_t tick_due_ms; /* by the steady clock; 0 for none */
    alarm_t tick;
    LIST_OF(gap_t) gaps;
};

static void uptime_close(void *object)
{
    uptime_t *self = object;
    alarm_cancel(&self->tick);
    file_close(&self->fd);
}

uptime_t *uptime_open(arena_t *arena, const char *path, peer_t *peer, int64_t head)
{
    uptime_t *self = arena_adopt(arena, arena_alloc(arena, sizeof *self), uptime_close);
    *self = (uptime_t){
        .peer = peer,
        .arena = arena,
        .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600),
        .own = {peer->wall_ms, peer->wall_ms},
        .started_ms = peer->wall_ms,
        .started_head = head,
        .offset_ms = peer->wall_ms - peer->alarms.now_ms,
    };
    span_t noted;
    if (read(self->fd, &noted, sizeof noted) == sizeof noted && noted.from_ms > 0 &&
        noted.to_ms > 0)
        self->earlier = (span_t){noted.from_ms, MIN(noted.to_ms, peer->wall_ms)};
    return self;
}

void uptime_look(uptime_t *self, int64_t head)
{
    const peer_t *peer = self->peer;
    int64_t step_ms = peer->wall_ms - peer->alarms.now_ms - self->offset_ms;
    int64_t late_ms = self->tick_due_ms ? peer->alarms.now_ms - self->tick_due_ms : -1;
    if (late_ms >= 0)
        self->tick_due_ms = 0;
    if (late_ms < LATE_MIN_MS)
        late_ms = 0;
    if (!late_ms && llabs(step_ms) < STEP_MIN_MS)
        return;
    self->offset_ms += step_ms;
    *LIST_PUSH(self->arena, &self->gaps) = (gap_t){head, step_ms + late_ms};
    self->own = (span_t){peer->wall_ms, peer->wall_ms};
}

/* The tick only brings about a batch, after which uptime_look sees whether it was late. */
static void on_tick(void *context)
{
    (void)context;
}

void uptime_note(uptime_t *self)
{
    span_t span = {self->own.from_ms, self->peer->wall_ms};
    if (span.to_ms - self->own.to_ms >= NOTE_EVERY_MS &&
        pwrite(self->fd, &span, sizeof span, 0) > 0)
        self->own = span;
    self->tick_due_ms = self->peer->alarms.now_ms + TICK_MS;
    peer_after(self->peer, &self->tick, TICK_MS, on_tick, NULL);
}

int64_t uptime_away_ms(const uptime_t *self, int64_t seq, int64_t time_ms)
{
    int64_t away_ms = 0;
    for (size_t i = self->gaps.count; i > 0 && self->gaps.items[i - 1].head >= seq; i--)
        away_ms += self->gaps.items[i - 1].size_ms;
    if (seq > self->started_head)
        return away_ms;
    int64_t known_ms = self->earlier.to_ms - MAX(time_ms, self->earlier.from_ms);
    return away_ms + self->started_ms - time_ms - MAX(known_ms, 0);
}
