#include "store/home/place.h"

#include "proto/base/hash.h"
#include "proto/os/file.h"
#include "proto/session/session.h"

enum { ID_SIZE = 26, BRANCH_SUFFIX_SIZE = 6 };

FIELDS_FUNCTION(place, place_note_t, PLACE_FIELDS(AS_FIELD))
static const kind_t kind_place = RECORD_KIND(place, place_note_t);

static const char *path_of(arena_t *arena, const home_t *home)
{
    return ARENA_CONCAT(arena, home->folder, "/place");
}

static int load(arena_t *arena, const char *path, place_note_t *note, err_t *err)
{
    bytes_t bytes;
    if (file_read(arena, path, MIB, &bytes, err) != 0)
        return -1;
    return record_decode(arena, bytes, &kind_place, note, err) == 0
               ? 0
               : err_set(err, "%s is damaged", path);
}

place_note_t place_read(arena_t *arena, const home_t *home)
{
    place_note_t note;
    return load(arena, path_of(arena, home), &note, &(err_t){0}) == 0 ? note : (place_note_t){0};
}

int place_check(arena_t *arena, const home_t *home, err_t *err)
{
    const char *path = path_of(arena, home);
    if (!file_exists(path) || load(arena, path, &(place_note_t){0}, err) == 0)
        return 0;
    return err_set(
        err,
        "%s; restore it from a backup, or delete it if `troupe adopt` was never run in this home",
        err->text);
}

int place_write(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err)
{
    return file_save(path_of(arena, home), record_bytes(arena, &kind_place, note), err);
}

const char *place_new_id(arena_t *arena)
{
    return hash_random_id(arena, ID_SIZE);
}

const char *place_branch(arena_t *arena, const place_note_t *note, const char *session)
{
    return session_branch(arena,
                          arena_printf(arena, "%s-%.*s", session, BRANCH_SUFFIX_SIZE, note->id));
}
