#include "tools/client/inventory.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "store/config/redact.h"
#include "store/config/settings.h"
#include "store/project/commands.h"
#include "store/project/instructions.h"
#include "store/project/kinds.h"
#include "store/project/settings.h"
#include "store/project/trust.h"

enum { NAME_SHOWN_MAX = 200 };

int inventory_open(arena_t *arena, const home_t *home, const config_t *config, const char *folder,
                   survey_t *survey, err_t *err)
{
    settings_t settings = {.rules = config->permissions};
    const char *real = file_real_folder(arena, folder, err);
    if (!real || settings_sandbox(arena, config, &settings.sandbox, err) != 0)
        return -1;
    str_list_t env = settings_environment(arena, config);
    *survey =
        survey_of_folder(arena, home, real, repository_find(arena, NULL, real), &settings, &env);
    settings_find(survey, config);
    return 0;
}

int inventory_take(arena_t *arena, const home_t *home, const config_t *config, const char *folder,
                   survey_t *survey, err_t *err)
{
    if (inventory_open(arena, home, config, folder, survey, err) != 0)
        return -1;
    instructions_find(survey);
    instructions_find_below(survey);
    skill_list_t skills = skills_find(survey);
    slash_commands_find(survey, &skills);
    kinds_find(survey);
    secrets_t secrets = settings_of_client(arena, config);
    trust_redact(survey, &secrets);
    LIST_EACH (found, &survey->findings) {
        found->name = text_line(arena, redact_keys(arena, &secrets, found->name), NAME_SHOWN_MAX);
        found->reason = found->reason ? redact_keys(arena, &secrets, found->reason) : NULL;
    }
    return 0;
}
