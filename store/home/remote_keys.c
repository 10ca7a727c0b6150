#include "store/home/remote_keys.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/home/lock.h"

#include <sodium.h>

enum { KEY_TEXT_SIZE = 2 * CURVE_KEY_SIZE, KEY_NAME_SIZE_MAX = 40, Z85_SIZE = 40 };
enum { LOCK_TIMEOUT_MS = 10000 };

int key_check_name(const char *name, err_t *err)
{
    if (!name_is_valid(name) || strchr(name, '.') || strlen(name) > KEY_NAME_SIZE_MAX)
        return err_set(err, "a key's name is 1 to %d letters, digits, dashes or underscores",
                       KEY_NAME_SIZE_MAX);
    return name_check_standalone(name, err);
}

int key_parse(const char *text, curve_key_t *key, err_t *err)
{
    /* The text is not quoted, since it may be a secret key that was given by mistake. */
    if (strlen(text) != KEY_TEXT_SIZE ||
        sodium_hex2bin(key->bytes, CURVE_KEY_SIZE, text, KEY_TEXT_SIZE, NULL, NULL, NULL) != 0)
        return err_set(err, "a public key is %d hex digits, as `troupe remote` prints it",
                       KEY_TEXT_SIZE);
    return 0;
}

char *key_text(arena_t *arena, const curve_key_t *key)
{
    return sodium_bin2hex(arena_alloc(arena, KEY_TEXT_SIZE + 1), KEY_TEXT_SIZE + 1, key->bytes,
                          CURVE_KEY_SIZE);
}

/* A key's file is one line, in which nothing could be taken for a public key. */
#define SECRET_MARK ":secret:"

/* Makes a key, and gives the line for its file. */
static const char *generate(arena_t *arena, const char *name, key_file_t *file)
{
    file->name = name;
    crypto_box_keypair(file->pair.public.bytes, file->pair.secret.bytes);
    return arena_printf(arena, "%s" SECRET_MARK "%s\n", name, key_text(arena, &file->pair.secret));
}

int key_file_make(arena_t *arena, const char *path, const char *name, key_file_t *file, err_t *err)
{
    const char *line = generate(arena, name, file);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return err_errno(err, "cannot make %s", path);
    bool saved = file_write_fd(fd, line, strlen(line)) == 0 && fsync(fd) == 0;
    if (!saved) {
        err_errno(err, "cannot write %s", path);
        unlink(path);
    }
    close(fd);
    return saved ? file_sync_entry(path, err) : -1;
}

int key_file_read(arena_t *arena, const char *path, key_file_t *file, err_t *err)
{
    bytes_t content;
    if (file_read(arena, path, KIB, &content, err) != 0)
        return -1;
    char *line = arena_copy(arena, content.data, strcspn(content.data, "\r\n"));
    char *mark = strstr(line, SECRET_MARK);
    if (mark)
        *mark = '\0';
    if (!mark || key_check_name(line, err) != 0 ||
        key_parse(mark + strlen(SECRET_MARK), &file->pair.secret, err) != 0)
        return err_set(err, "%s is no key's file; `troupe remote key` makes one", path);
    struct stat info;
    if (stat(path, &info) == 0 && (info.st_mode & S_IRWXO))
        return err_set(err, "%s is a secret, and is open to other users; `chmod 600` it", path);
    file->name = line;
    crypto_scalarmult_base(file->pair.public.bytes, file->pair.secret.bytes);
    return 0;
}

static char *path_of(arena_t *arena, const home_t *home, const char *name)
{
    return arena_printf(arena, "%s/remote/%s", home->folder, name);
}

char *keys_folder(arena_t *arena, const home_t *home)
{
    return path_of(arena, home, "allowed");
}

static int make_folders(arena_t *arena, const home_t *home, err_t *err)
{
    return file_make_folder(keys_folder(arena, home), 0700, err);
}

/* The file appears whole or not at all, and the lock keeps one maker from replacing another's. */
static int make_own_key(arena_t *arena, const home_t *home, const char *path, err_t *err)
{
    int lock = lock_take(path_of(arena, home, "lock"), LOCK_TIMEOUT_MS, err);
    if (lock < 0)
        return -1;
    const char *line = generate(arena, "host", &(key_file_t){0});
    int result = file_exists(path) ? 0 : file_save(path, (bytes_t){line, strlen(line)}, err);
    close(lock);
    return result;
}

int keys_own(arena_t *arena, const home_t *home, key_pair_t *pair, err_t *err)
{
    const char *path = path_of(arena, home, "host.key");
    key_file_t file;
    if (make_folders(arena, home, err) != 0 ||
        (!file_exists(path) && make_own_key(arena, home, path, err) != 0) ||
        key_file_read(arena, path, &file, err) != 0)
        return -1;
    *pair = file.pair;
    return 0;
}

int keys_read_endpoint(arena_t *arena, const home_t *home, const char **endpoint, err_t *err)
{
    bytes_t content;
    *endpoint = NULL;
    if (file_read(arena, path_of(arena, home, "endpoint"), KIB, &content, err) != 0)
        return err->number == ENOENT ? 0 : err_wrap(err, "cannot listen for remote executors");
    *endpoint = text_repaired(arena, content.data, strcspn(content.data, "\n"));
    return 0;
}

int keys_set_endpoint(arena_t *arena, const home_t *home, const char *endpoint, err_t *err)
{
    const char *path = path_of(arena, home, "endpoint");
    if (!endpoint)
        return file_remove(path, err);
    if (make_folders(arena, home, err) != 0)
        return -1;
    return file_save(path, (bytes_t){endpoint, strlen(endpoint)}, err);
}

/* NAME.KEY, so that the existence of one file says both that a key is allowed and as whom. */
static char *certificate_path(arena_t *arena, const home_t *home, const allowed_t *allowed)
{
    return arena_printf(arena, "%s/%s.%s", keys_folder(arena, home), allowed->name, allowed->key);
}

static char *before_dot(arena_t *arena, const char *text)
{
    return arena_copy(arena, text, strcspn(text, "."));
}

allowed_list_t keys_allowed(arena_t *arena, const home_t *home)
{
    allowed_list_t all = {0};
    str_list_t files = file_list(arena, keys_folder(arena, home));
    LIST_EACH (file, &files) {
        const char *dot = strchr(*file, '.');
        if (dot && strlen(dot + 1) == KEY_TEXT_SIZE)
            *LIST_PUSH(arena, &all) = (allowed_t){before_dot(arena, *file), dot + 1};
    }
    return all;
}

int keys_allow(arena_t *arena, const home_t *home, const char *name, const curve_key_t *key,
               err_t *err)
{
    char z85[Z85_SIZE + 1];
    const char *text = arena_printf(arena, "curve\n    public-key = \"%s\"\n",
                                    zmq_z85_encode(z85, key->bytes, CURVE_KEY_SIZE));
    if (make_folders(arena, home, err) != 0)
        return -1;
    return file_save(certificate_path(arena, home, &(allowed_t){name, key_text(arena, key)}),
                     (bytes_t){text, strlen(text)}, err);
}

int keys_revoke(arena_t *arena, const home_t *home, const allowed_t *allowed, err_t *err)
{
    return file_remove(certificate_path(arena, home, allowed), err);
}

bool keys_admit(arena_t *arena, const home_t *home, const curve_key_t *key, const char *name)
{
    allowed_t wanted = {before_dot(arena, name), key_text(arena, key)};
    return !name_is_reserved(name) && file_exists(certificate_path(arena, home, &wanted));
}
