#include "store/home/pending_stop.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/os/repository.h"

#include <string.h>
#include <unistd.h>

#define SUFFIX ".order"

FIELDS_FUNCTION(pending_stop, pending_stop_t, PENDING_STOP_FIELDS(AS_FIELD))
static const kind_t kind_pending_stop = RECORD_KIND(pending_stop, pending_stop_t);

bool pending_stop_save(arena_t *arena, const home_t *home, pending_stop_t stop)
{
    if (home_pid(arena, home, NAME_REGISTRY))
        return false;
    err_t err;
    if (stop.session)
        stop.session = text_repaired(arena, stop.session, strlen(stop.session));
    else if ((stop.cwd = file_real_folder(arena, ".", &err)))
        stop.above = repository_folders_above(arena, stop.cwd);
    const char *path = ARENA_CONCAT(arena, home_run(arena, home), "/",
                                    hash_random_id(arena, RANDOM_KEY_SIZE), SUFFIX);
    if (file_save(path, record_bytes(arena, &kind_pending_stop, &stop), &err) != 0)
        return false;
    /* Withdraw the stop if a registry has started meanwhile. That one may have missed it, and by
     * the next registry's start the stop could hit a later turn. */
    return !home_pid(arena, home, NAME_REGISTRY) || unlink(path) != 0;
}

void pending_stop_save_request(arena_t *arena, const home_t *home, const msg_t *request)
{
    const stop_msg_t *stop = &request->stop;
    const pause_msg_t *pause = &request->pause;
    if (request->type == MSG_STOP)
        pending_stop_save(arena, home,
                          (pending_stop_t){stop->session, .first = stop->first, .last = stop->last,
                                           .tasks = stop->tasks});
    else if (request->type == MSG_PAUSE)
        pending_stop_save(arena, home,
                          (pending_stop_t){pause->session, .pause = true, .for_ms = pause->for_ms});
}

pending_stop_list_t pending_stop_take_all(arena_t *arena, const home_t *home)
{
    pending_stop_list_t stops = {0};
    const char *folder = home_run(arena, home);
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        if (!text_ends(*name, SUFFIX))
            continue;
        const char *path = ARENA_CONCAT(arena, folder, "/", *name);
        bytes_t bytes;
        pending_stop_t stop;
        err_t err;
        if (file_read(arena, path, MIB, &bytes, &err) == 0 &&
            record_decode(arena, bytes, &kind_pending_stop, &stop, &err) == 0)
            *LIST_PUSH(arena, &stops) = stop;
        else
            log_line("the stop or pause in %s is lost: %s", path, err.text);
        unlink(path);
    }
    return stops;
}
