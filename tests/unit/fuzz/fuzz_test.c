/* The fuzz targets, on their seeds and on the stories and findings that are kept. */
#include "proto/os/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>

TestSuite(fuzz, .timeout = 300);

static const char *running;

/* A broken promise aborts, and does not know the input's name. */
static void name_input(int number)
{
    (void)number;
    dprintf(STDERR_FILENO, "the input was %s\n", running); // NOLINT(*-signal-handler,cert-sig30-c)
}

static void replay(const target_t *target)
{
    arena_t *arena = test_arena();
    signal(SIGABRT, name_input);
    const char *folder = arena_printf(arena, SOURCE_FOLDER "/tests/fuzz/inputs/%s", target->name);
    str_list_t names = file_list(arena, folder);
    cr_assert_gt(names.count, 0);
    LIST_EACH (name, &names) {
        running = arena_printf(arena, "%s/%s", folder, *name);
        bytes_t input;
        cr_assert_eq(file_read(arena, running, MIB, &input, &(err_t){0}), 0);
        fuzz_run(target, input);
    }

    inputs_t seeds = {0};
    if (target->sow)
        target->sow(arena, &seeds);
    LIST_EACH (seed, &seeds) {
        running = seed->data;
        fuzz_run(target, *seed);
    }
}

Test(fuzz, messages_survive_the_wire_and_damage_no_session)
{
    replay(&target_messages);
}

Test(fuzz, what_the_fold_admits_leaves_a_state_that_can_be_stored)
{
    replay(&target_events);
}

Test(fuzz, a_model_stream_gives_the_same_reply_however_it_is_split)
{
    replay(&target_streams);
}

Test(fuzz, an_images_size_is_read_within_its_bytes)
{
    replay(&target_images);
}

Test(fuzz, any_json_rpc_line_can_be_answered_however_it_is_split)
{
    replay(&target_jsonrpc);
}

Test(fuzz, rules_match_as_globs_do_and_always_ends_the_asking)
{
    replay(&target_rules);
}

Test(fuzz, an_import_is_refused_whole_or_makes_a_sound_idle_session)
{
    replay(&target_import);
}

Test(fuzz, a_call_is_refused_in_words_or_fits_its_tool)
{
    replay(&target_arguments);
}

Test(fuzz, terminal_output_becomes_the_same_plain_text_however_it_is_split)
{
    replay(&target_plain);
}

Test(fuzz, a_call_written_as_text_counts_only_outside_a_code_block)
{
    replay(&target_replies);
}

Test(fuzz, escaped_text_forges_no_tag_and_comes_back_exactly)
{
    replay(&target_fence);
}

Test(fuzz, a_matcher_that_is_invalid_lets_no_call_pass)
{
    replay(&target_matchers);
}

Test(fuzz, an_import_is_in_its_page_and_never_in_a_fenced_block)
{
    replay(&target_instructions);
}

Test(fuzz, a_servers_page_names_a_size_in_range_or_none)
{
    replay(&target_probes);
}

Test(fuzz, the_proxy_passes_on_one_request_that_reads_the_same_again)
{
    replay(&target_exchange);
}

Test(fuzz, a_url_has_one_host_for_every_reader)
{
    replay(&target_urls);
}

Test(fuzz, any_page_becomes_text_or_is_refused)
{
    replay(&target_pages);
}

Test(fuzz, any_front_matter_gives_fields_or_a_reason)
{
    replay(&target_front_matter);
}

Test(fuzz, a_slash_commands_arguments_never_become_shell_code)
{
    replay(&target_templates);
}

Test(fuzz, no_file_of_settings_grants_anything_without_trust)
{
    replay(&target_settings);
}

Test(fuzz, a_hooks_answer_is_bounded_text_and_a_failing_guard_denies)
{
    replay(&target_answers);
}

Test(fuzz, the_scripts_of_any_command_line_are_in_the_checkout)
{
    replay(&target_scripts);
}
