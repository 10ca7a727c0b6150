#include "store/home/pending_stop.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/home/lock.h"

#include <string.h>
#include <unistd.h>

#define SUFFIX ".order"

FIELDS_FUNCTION(order, order_t, ORDER_FIELDS(AS_FIELD))
static const kind_t kind_order = RECORD_KIND(order, order_t);

bool order_leave(arena_t *arena, const home_t *home, order_t order)
{
    const char *lock = home_lock(arena, home, NAME_REGISTRY);
    if (lock_holder(lock))
        return false;
    err_t err;
    if (order.session)
        order.session = text_repaired(arena, order.session, strlen(order.session));
    else
        order.cwd = file_real_folder(arena, ".", &err);
    const char *path = ARENA_CONCAT(arena, home_run(arena, home), "/",
                                    hash_random_id(arena, RANDOM_KEY_SIZE), SUFFIX);
    if (file_save(path, record_bytes(arena, &kind_order, &order), &err) != 0)
        return false;
    /* Withdraw the order if a registry has started meanwhile. That one may have missed it, and by
     * the next registry's start the order could hit a later turn. */
    return !lock_holder(lock) || unlink(path) != 0;
}

void order_leave_stop(arena_t *arena, const home_t *home, const stop_msg_t *stop)
{
    order_leave(
        arena, home,
        (order_t){stop->session, .first = stop->first, .last = stop->last, .tasks = stop->tasks});
}

order_list_t order_take_all(arena_t *arena, const home_t *home)
{
    order_list_t orders = {0};
    const char *folder = home_run(arena, home);
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        if (!text_ends(*name, SUFFIX))
            continue;
        const char *path = ARENA_CONCAT(arena, folder, "/", *name);
        bytes_t bytes;
        order_t order;
        err_t err;
        if (file_read(arena, path, MIB, &bytes, &err) == 0 &&
            record_decode(arena, bytes, &kind_order, &order, &err) == 0)
            *LIST_PUSH(arena, &orders) = order;
        else
            log_line("the stop or pause in %s is lost: %s", path, err.text);
        unlink(path);
    }
    return orders;
}
