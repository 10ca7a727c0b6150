/* Where users keep their credentials, and the files from which their own programs take orders.
 * The paths are absolute, may lead through links, and need not exist. */
#pragma once

#include "proto/policy/policy.h"

/* The value of one of the user's variables; NULL if it is unset or empty. */
const char *user_variable(const policy_t *policy, const char *name);

/* The path for "~/REST", "$NAME/REST" or "$NAME". NULL if it would not be absolute. */
const char *user_path(arena_t *arena, const policy_t *policy, const char *spelling);

/* Credentials, and the sockets of agents that hold them or act for the user. */
str_list_t user_credentials(arena_t *arena, const policy_t *policy);

/* What a shell, a login or a desktop runs as it starts. */
str_list_t user_startup_files(arena_t *arena, const policy_t *policy);

/* Git's configs that belong to no repository. */
str_list_t user_git_configs(arena_t *arena, const policy_t *policy);

#define SKILL_FILE "SKILL.md"

/* Where skills are kept: in each folder from the workspace up to its top, and in the user's home.
 * Both end with NULL. */
extern const char *const user_skills_in_project[];
extern const char *const user_skills_in_home[];

/* Whether this real path is in a skill's folder. The user's own links to skills count, and a
 * project's do not. It blocks on the file system. */
bool user_skills_hold(arena_t *arena, const policy_t *policy, const char *real);

/* The files from which a project's restrictions and guards come, from the workspace up to its top.
 * They need not exist. The second says whether one of them leads to this real path. */
str_list_t user_project_settings(arena_t *arena, const policy_t *policy);
bool user_is_project_settings(arena_t *arena, const policy_t *policy, const char *real);
