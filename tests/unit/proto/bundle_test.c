#include "proto/bus/bundle.h"

#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(bundle, .timeout = 120);

enum { NAME_COUNT = 3, SEED_COUNT = 30 };

static const char *const names[NAME_COUNT] = {NAME_REGISTRY, NAME_BROKER, "client-1"};

/* Message `id` is large if that divides by 7, and has a private part if by 5. */
static packet_t *numbered(int64_t id, const char *to)
{
    const char *text = FORMAT("%*d", id % 7 ? 100 : 10000, 0);
    return packet_new((header_t){.to = to, .from = "me", .id = id},
                      &(msg_t){MSG_FIND, .find.session = text},
                      id % 5 ? NULL : &(secrets_t){.key = "secret"});
}

typedef struct {
    int64_t last_ids[NAME_COUNT];
    int64_t count;
} tally_t;

static void hear(tally_t *tally, frames_t frames, const char *to)
{
    envelope_t in;
    err_t err;
    cr_assert_eq(envelope_open(test_arena(), frames, &in, &err), 0, "%s", err.text);
    ASSERT_TEXT(in.header.to, to);
    cr_assert_eq(text_equal(in.secrets.key, "secret"), in.header.id % 5 == 0);
    for (size_t i = 0; i < NAME_COUNT; i++) {
        if (!text_equal(names[i], to))
            continue;
        cr_assert_gt(in.header.id, tally->last_ids[i]);
        tally->last_ids[i] = in.header.id;
    }
    tally->count++;
}

static void hear_all(tally_t *tally, frames_t frames)
{
    header_t header;
    cr_assert_eq(envelope_open_header(test_arena(), frames, &header, &(err_t){0}), 0);
    if (!text_equal(header.type, BUNDLE_TYPE)) {
        hear(tally, frames, header.to);
        return;
    }
    cr_assert_str_neq(header.to, NAME_BROKER);
    bundle_t bundle = bundle_open(test_arena(), frames);
    for (frames_t one; bundle_next(&bundle, &one);)
        hear(tally, one, header.to);
}

Test(bundle, every_message_arrives_once_and_in_order_for_its_name_in_fewer_sendings)
{
    for (unsigned seed = 1; seed <= SEED_COUNT; seed++) {
        unsigned state = seed;
        int64_t count = 50 + 10 * (int64_t)seed;
        outbox_t outbox = {0};
        for (int64_t id = 1; id <= count; id++)
            outbox_add(&outbox, numbered(id, names[rand_r(&state) % NAME_COUNT]));

        bundle_outbox(&outbox, "me", test_arena());

        cr_assert_lt((int64_t)outbox_count(&outbox), count);
        tally_t tally = {0};
        for (packet_t *packet; (packet = outbox_take(&outbox)); packet_release(&packet))
            hear_all(&tally, packet->frames);
        cr_assert_eq(tally.count, count, "seed %u", seed);
        outbox_free(&outbox);
    }
}

Test(bundle, one_that_is_malformed_gives_nothing)
{
    static const char *const bodies[] = {"", "\x80", "\x92\x01\x02", "\x91\xc4\x01x",
                                         "\xdd\xff\xff\xff\xff"};
    for (size_t i = 0; i < ARRAY_COUNT(bodies); i++) {
        frames_t frames = {.count = 2, .body = {bodies[i], strlen(bodies[i])}};
        bundle_t bundle = bundle_open(test_arena(), frames);
        cr_assert_not(bundle_next(&bundle, &frames), "body %zu", i);
    }
}
