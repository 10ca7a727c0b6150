#include "tools/cmdline/options.h"

#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/session/rule.h"
#include "store/config/config.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

int option_flag(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena, (void)value, (void)err;
    *(bool *)slot = true;
    return 0;
}

int option_path(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    *(const char **)slot = value;
    return text_is_blank(value) ? err_set(err, "it must not be empty") : 0;
}

int option_text(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return option_path(arena, text_repaired(arena, value, strlen(value)), slot, err);
}

int option_texts(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return option_text(arena, value, LIST_PUSH(arena, (str_list_t *)slot), err);
}

int option_paths(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return option_path(arena, value, LIST_PUSH(arena, (str_list_t *)slot), err);
}

int option_rules(arena_t *arena, const char *value, void *slot, err_t *err)
{
    const char **rule = LIST_PUSH(arena, (str_list_t *)slot);
    return option_text(arena, value, rule, err) == 0 ? rule_check(arena, *rule, err) : -1;
}

static int must_be(bool is_right, const char *value, const char *what, err_t *err)
{
    return is_right ? 0 : err_set(err, "it must be %s, not \"%s\"", what, value);
}

static int read_choice(arena_t *arena, const char *value, const kind_t *kind, unsigned *choice,
                       err_t *err)
{
    *choice = config_choice(arena, kind, value);
    return must_be(*choice, value, enum_choices(arena, kind), err);
}

int option_effort(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return read_choice(arena, value, &kind_effort, slot, err);
}

int option_mode(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return read_choice(arena, value, &kind_session_mode, slot, err);
}

static int set_toggle(toggle_t *slot, toggle_t state, err_t *err)
{
    if (*slot && *slot != state)
        return err_set(err, "its opposite is given too; give one of them");
    *slot = state;
    return 0;
}

int option_on(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena, (void)value;
    return set_toggle(slot, TOGGLE_ON, err);
}

int option_off(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena, (void)value;
    return set_toggle(slot, TOGGLE_OFF, err);
}

int option_seq(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    return must_be(number_parse(value, 0, INT64_C(1) << 53, slot), value, "an event's seq", err);
}

int option_revision(arena_t *arena, const char *value, void *slot, err_t *err)
{
    maybe_t *revision = slot;
    revision->known = true;
    return option_seq(arena, value, &revision->value, err);
}

int option_turn(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    return must_be(number_parse(value, 1, INT32_MAX, slot), value, "a turn's number, from 1", err);
}

static int read_count(arena_t *arena, const char *value, int max, int64_t *count, err_t *err)
{
    return must_be(number_parse(value, 1, max, count), value,
                   arena_printf(arena, "a number from 1 to %d", max), err);
}

int option_count(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return read_count(arena, value, INT32_MAX, slot, err);
}

int option_executors(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return read_count(arena, value, EXECUTOR_COUNT_MAX, slot, err);
}

int option_capacity(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return read_count(arena, value, EXECUTOR_CAPACITY_MAX, slot, err);
}

int option_duration(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    maybe_t *ms = slot;
    ms->known = number_parse_duration(value, &ms->value);
    return must_be(ms->known, value, DURATION_FORMS, err);
}

int option_dollars(arena_t *arena, const char *value, void *slot, err_t *err)
{
    (void)arena;
    const char *digits = value + (*value == '$');
    char *end = NULL;
    dollars_t *dollars = slot;
    dollars->value = strtod(digits, &end);
    dollars->known =
        end > digits && !*end && !digits[strspn(digits, "0123456789.")] && dollars->value < 1e12;
    return must_be(dollars->known, value, "US dollars, such as 5 or 0.25", err);
}

option_list_t options_with_help(arena_t *arena, const option_t *options, bool *help)
{
    option_list_t all = {0};
    for (; options && options->name; options++)
        *LIST_PUSH(arena, &all) = *options;
    *LIST_PUSH(arena, &all) = (option_t){"help", 'h', NULL, option_flag, help, "Show this help"};
    return all;
}

/* What getopt gives for an operand, and for a long option, to which its index is added. */
enum { CODE_OPERAND = 1, CODE_LONG = 256 };

static const option_t *find(const option_list_t *all, int code)
{
    LIST_EACH (option, all)
        if (code && (code == option->letter || code == CODE_LONG + (option - all->items)))
            return option;
    return NULL;
}

/* `word` is the one that getopt could not take. */
static int explain(arena_t *arena, const option_list_t *all, const char *word, err_t *err)
{
    const option_t *option = find(all, optopt);
    if (option)
        return err_set(err, option->value ? "--%s needs a value" : "--%s takes no value",
                       option->name);
    const char *typed = arena_copy(arena, word, strcspn(word, "="));
    str_list_t names = {0};
    str_list_t longer = {0};
    LIST_EACH (known, all) {
        const char *name = arena_printf(arena, "--%s", known->name);
        *LIST_PUSH(arena, &names) = name;
        if (text_starts(name, typed))
            *LIST_PUSH(arena, &longer) = name;
    }
    if (longer.count > 1)
        return err_set(err, "%s could be %s", typed, str_list_join(&longer, " or ", arena));
    const char *hint = typo_hint(arena, typed, &names);
    return err_set(err, "there is no option %s%s", text_line(arena, word, NAME_SIZE_MAX),
                   *hint ? hint : "; if it is meant as text, put -- before it");
}

int options_parse(arena_t *arena, const option_t *options, int argc, char **argv,
                  str_list_t *operands, bool *help, err_t *err)
{
    option_list_t all = options_with_help(arena, options, help);
    struct option *longs = arena_alloc(arena, (all.count + 1) * sizeof *longs);
    const char *letters = "-:"; /* operands in their order, and no messages of getopt's own */
    for (size_t i = 0; i < all.count; i++) {
        const option_t *option = &all.items[i];
        longs[i] = (struct option){option->name, option->value ? required_argument : no_argument,
                                   NULL, CODE_LONG + (int)i};
        if (option->letter)
            letters =
                arena_printf(arena, "%s%c%s", letters, option->letter, option->value ? ":" : "");
    }
    optind = 0; /* makes getopt start afresh */
    while (!*help) {
        const char *word = argv[optind ? optind : 1];
        int code = getopt_long(argc, argv, letters, longs, NULL);
        const option_t *option = find(&all, code);
        if (code == -1)
            break;
        if (code == CODE_OPERAND)
            *LIST_PUSH(arena, operands) = optarg;
        else if (!option)
            return explain(arena, &all, word, err);
        else if (option->read(arena, optarg, option->slot, err) != 0)
            return err_wrap(err, "--%s", option->name);
    }
    while (optind < argc)
        *LIST_PUSH(arena, operands) = argv[optind++];
    return 0;
}
