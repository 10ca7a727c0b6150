/* A policy for the workspace "work" in the test's folder, beside "home" and "output". troupe's
 * own files are in "work/troupe". */
#pragma once

#include "proto/policy/policy.h"
#include "tests/support/support.h"

/* Each rule comes after a sign: + to allow, ? to ask or - to deny. */
#define POLICY(mode, ...) fixture_policy(mode, (const char *[]){__VA_ARGS__, NULL})
policy_t fixture_policy(session_mode_t mode, const char *const *rules);

/* The same with a sandbox that is on, and works. */
#define SANDBOXED(...) fixture_sandboxed(POLICY(__VA_ARGS__))
policy_t fixture_sandboxed(policy_t policy);

void fixture_link(const char *name, const char *target);

/* The verdict on a command line of the tool `bash`. */
verdict_t fixture_judge(const policy_t *policy, const char *line);
