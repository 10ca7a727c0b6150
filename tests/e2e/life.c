#include "tests/e2e/life.h"

#include "store/db/store.h"

#include <sys/stat.h>

const char *life_first_line(const char *text)
{
    return arena_copy(test_arena(), text, strcspn(text, "\n"));
}

const char *life_long_export(int turn_count)
{
    static const char *const steps[] = {
        "'type':'prompt','origin':'user','text':%s",
        "'type':'turn.started','executor':'e','instance':'i'",
        "'type':'text','message':'m','offset':0,'text':%s",
        "'type':'message.ended','message':'m'",
        "'type':'turn.ended','status':'completed'",
    };
    buf_t out = {0};
    int64_t seq = 1;
    json_format(&out,
                "{'type':'session.created','seq':1,'session':'s','cwd':%s,'root':'/','mode':'ask',"
                "'through':%i}\n",
                test_path(""), seq + turn_count * (int64_t)ARRAY_COUNT(steps));
    for (int64_t turn = 1; turn <= turn_count; turn++) {
        for (size_t i = 0; i < ARRAY_COUNT(steps); i++) {
            json_format(&out, "{'seq':%i,'session':'s','turn':%i,", ++seq, turn);
            json_format(&out, steps[i], FORMAT("P%d", (int)turn));
            buf_puts(&out, "}\n");
        }
    }
    return buf_finish(&out, test_arena());
}

const char *life_conversation(const char *session)
{
    TROUPE_OK("run", "-s", session, "--mode", "auto", "NEXT");
    return dig_text(model_body(-1), "messages");
}

size_t life_session_count(void)
{
    return json_count(TROUPE_JSON("ls", "--json"));
}

size_t life_store_size(void)
{
    struct stat info;
    cr_assert_eq(stat(host_path("state/registry/data.mdb"), &info), 0);
    return (size_t)info.st_size;
}

void life_await_purge(void)
{
    EVENTUALLY(TROUPE("gc")->exit == 0);
}

const char *life_tables(void)
{
    TROUPE_OK("down");
    err_t err;
    store_t *store = store_open(host_path("state/registry"), STORE_FORMAT_MAX, &err);
    cr_assert_not_null(store, "%s", err.text);
    str_list_t tables = {0};
    for (const char *key = " "; (key = store_next(store, "", key, test_arena()));)
        if (strcmp(key, "home") != 0)
            str_list_add(&tables, arena_copy(test_arena(), key, strcspn(key, "/")), test_arena());
    store_close(&store);
    return str_list_join(&tables, " ", test_arena());
}
