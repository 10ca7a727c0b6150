#include "proto/policy/user_files.h"

#include "proto/base/text.h"
#include "proto/os/environment.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"

#include <string.h>

/* clang-format off */
static const char *const credentials[] = {
    /* Keys and stores of passwords. */
    "~/.ssh", "~/.gnupg", "$GNUPGHOME", "~/.password-store", "$PASSWORD_STORE_DIR", "~/.pki",
    "~/.local/share/keyrings", "~/.local/share/kwalletd", "~/.local/share/python_keyring",
    "~/.local/share/gopass", "~/.config/op", "~/.op", "~/.config/1Password", "~/.config/Bitwarden",
    "~/.config/Bitwarden CLI", "~/.config/keepassxc", "~/.config/sops", "~/.config/age",
    "~/.vault-token", "~/.Xauthority", "$XAUTHORITY",
    /* Clouds and clusters. */
    "~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "~/.azure", "$AZURE_CONFIG_DIR", "~/.config/gcloud",
    "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.gsutil", "~/.boto", "~/.s3cfg",
    "~/.oci", "~/.kube", "$KUBECONFIG", "~/.docker", "$DOCKER_CONFIG",
    "~/.config/containers/auth.json", "~/.config/helm", "~/.config/doctl", "~/.config/hcloud",
    "~/.config/rclone", "~/.terraform.d/credentials.tfrc.json", "~/.terraformrc",
    "~/.pulumi/credentials.json", "~/.fly/config.yml", "~/.config/netlify", "~/.config/.wrangler",
    "~/.local/share/com.vercel.cli", "~/.databrickscfg",
    /* Forges and databases. */
    "~/.config/gh", "$GH_CONFIG_DIR", "~/.config/hub", "~/.config/glab-cli", "~/.netrc", "$NETRC",
    "~/.authinfo", "~/.git-credentials", "~/.config/git/credentials", "~/.git-credential-cache",
    "~/.cache/git/credential", "~/.subversion/auth", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf",
    /* Registries of packages. */
    "~/.npmrc", "$NPM_CONFIG_USERCONFIG", "~/.yarnrc.yml", "~/.pypirc",
    "~/.config/pypoetry/auth.toml", "~/.local/share/uv/credentials", "~/.cargo/credentials",
    "~/.cargo/credentials.toml", "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml",
    "~/.gem/credentials", "~/.local/share/gem/credentials", "~/.config/composer/auth.json",
    "~/.composer/auth.json", "~/.m2/settings-security.xml", "~/.cache/huggingface/token",
    "~/.cache/huggingface/stored_tokens", "$HF_HOME/token", "~/.huggingface", "~/.kaggle",
    /* Browsers and mail. */
    "~/.mozilla", "~/.config/mozilla", "~/.librewolf", "~/.thunderbird", "~/.config/google-chrome",
    "~/.config/chromium", "~/.config/BraveSoftware", "~/.config/microsoft-edge", "~/.config/opera",
    "~/.config/vivaldi", "~/snap/firefox", "~/snap/chromium", "~/.var/app", "~/.msmtprc",
    /* Other coding agents. */
    "~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json", "~/.claude.json",
    "~/.codex/auth.json", "$CODEX_HOME/auth.json", "~/.gemini/oauth_creds.json", "~/.gemini/.env",
    "~/.qwen/oauth_creds.json", "~/.local/share/opencode/auth.json", "~/.config/github-copilot",
    "~/.copilot", "~/.config/cursor/auth.json", "~/.config/goose/secrets.yaml", "~/.aider.conf.yml",
    /* What was typed into a shell. */
    "~/.bash_history", "~/.zsh_history", "~/.local/share/fish/fish_history",
    /* Sockets. */
    "$SSH_AUTH_SOCK", "$GPG_AGENT_INFO", "$DOCKER_HOST", "$CONTAINER_HOST", "$TMUX", "$NVIM",
    "$DBUS_SESSION_BUS_ADDRESS", "$WAYLAND_DISPLAY", "$SWAYSOCK", "$I3SOCK", "$KITTY_LISTEN_ON",
    "$WEZTERM_UNIX_SOCKET", "$VSCODE_IPC_HOOK_CLI", "$VSCODE_GIT_IPC_HANDLE", "~/.1password",
};

static const char *const startup_files[] = {
    "~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_logout",
    "~/.bash_aliases", "~/.bashrc.d", "$BASH_ENV", "$ENV", "~/.zshenv", "~/.zprofile", "~/.zshrc",
    "~/.zlogin", "~/.zlogout", "$ZDOTDIR/.zshenv", "$ZDOTDIR/.zprofile", "$ZDOTDIR/.zshrc",
    "$ZDOTDIR/.zlogin", "~/.config/fish", "~/.cshrc", "~/.tcshrc", "~/.kshrc", "~/.xprofile",
    "~/.xinitrc", "~/.xsessionrc", "~/.pam_environment", "~/.config/environment.d",
    "~/.config/autostart", "~/.config/systemd", "~/.ssh", "$RIPGREP_CONFIG_PATH", "/etc",
};

static const char *const git_configs[] = {
    "/etc/gitconfig", "$GIT_CONFIG_SYSTEM", "~/.config/git/config", "~/.gitconfig",
    "$GIT_CONFIG_GLOBAL",
};
/* clang-format on */

/* What a table has in one of these folders is also looked for where the variable says. */
static const struct {
    const char *usual;
    const char *variable;
} base_folders[] = {
    {"~/.config/", "$XDG_CONFIG_HOME/"},
    {"~/.local/share/", "$XDG_DATA_HOME/"},
    {"~/.cache/", "$XDG_CACHE_HOME/"},
};

const char *user_variable(const policy_t *policy, const char *name)
{
    return environment_unless_empty(&policy->env, name);
}

const char *user_path(arena_t *arena, const policy_t *policy, const char *spelling)
{
    if (*spelling == '/')
        return spelling;
    size_t size = strcspn(spelling, "/");
    const char *start = *spelling == '~'
                            ? policy->home
                            : user_variable(policy, arena_copy(arena, spelling + 1, size - 1));
    return start && *start == '/' ? ARENA_CONCAT(arena, start, spelling + size) : NULL;
}

/* A variable may hold a list of paths, or an address such as unix:path=/a/b,guid=c. */
static void add_named(arena_t *arena, str_list_t *paths, const char *value)
{
    char *rest = arena_strdup(arena, value);
    for (const char *part; (part = strsep(&rest, ":,;="));)
        if (*part == '/' && !text_starts(part, "/dev/null") &&
            (!text_starts(part, "//") || part[2] == '/'))
            *LIST_PUSH(arena, paths) = part;
}

static str_list_t paths_of(arena_t *arena, const policy_t *policy, const char *const *table,
                           size_t count)
{
    str_list_t paths = {0};
    for (const char *const *row = table; row < table + count; row++) {
        const char *path = user_path(arena, policy, *row);
        if (**row == '$' && !strchr(*row, '/'))
            add_named(arena, &paths, user_variable(policy, *row + 1));
        else if (path)
            *LIST_PUSH(arena, &paths) = path;
        for (size_t i = 0; i < ARRAY_COUNT(base_folders); i++) {
            const char *base = text_starts(*row, base_folders[i].usual)
                                   ? user_path(arena, policy, base_folders[i].variable)
                                   : NULL;
            if (base)
                *LIST_PUSH(arena, &paths) =
                    ARENA_CONCAT(arena, base, *row + strlen(base_folders[i].usual));
        }
    }
    return paths;
}

str_list_t user_credentials(arena_t *arena, const policy_t *policy)
{
    return paths_of(arena, policy, credentials, ARRAY_COUNT(credentials));
}

str_list_t user_startup_files(arena_t *arena, const policy_t *policy)
{
    return paths_of(arena, policy, startup_files, ARRAY_COUNT(startup_files));
}

str_list_t user_git_configs(arena_t *arena, const policy_t *policy)
{
    return paths_of(arena, policy, git_configs, ARRAY_COUNT(git_configs));
}

/* Skills. */

const char *const user_skills_in_project[] = {".agents/skills", ".claude/skills",
                                              ".opencode/skills", NULL};
const char *const user_skills_in_home[] = {".agents/skills", ".claude/skills", ".codex/skills",
                                           ".config/opencode/skills", NULL};

static bool is_skill_between(arena_t *arena, const char *top, const char *folder, const char *skill)
{
    for (const char *at = folder; at[1] && file_below(top, at); at = file_parent(arena, at))
        for (const char *const *name = user_skills_in_project; *name; name++)
            if (file_below(ARENA_CONCAT(arena, at, "/", *name), skill))
                return true;
    return false;
}

/* A worktree has the skills of its main checkout too. */
static bool is_projects_skill(arena_t *arena, const policy_t *policy, const char *skill)
{
    const char *origin = text_replace(arena, policy->workspace, policy->top, policy->root);
    return is_skill_between(arena, policy->top, policy->workspace, skill) ||
           (policy->worktree && is_skill_between(arena, policy->root, origin, skill));
}

/* People link single skills, and whole collections, from where they have cloned them. */
static bool leads_to(arena_t *arena, const char *folder, const char *skill)
{
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *real = resolve_real(arena, folder, *name, &(err_t){0});
        if (real && file_below(real, skill))
            return true;
    }
    return false;
}

static bool is_users_skill(arena_t *arena, const policy_t *policy, const char *skill)
{
    const char *home = policy->home ? resolve_real(arena, "/", policy->home, &(err_t){0}) : NULL;
    if (!home || file_below(skill, home))
        return false;
    for (const char *const *name = user_skills_in_home; *name; name++)
        if (leads_to(arena, ARENA_CONCAT(arena, home, "/", *name), skill))
            return true;
    return false;
}

bool user_skills_hold(arena_t *arena, const policy_t *policy, const char *real)
{
    for (const char *at = real; at[1]; at = file_parent(arena, at))
        if (file_exists(ARENA_CONCAT(arena, at, "/" SKILL_FILE)) &&
            (is_projects_skill(arena, policy, at) || is_users_skill(arena, policy, at)))
            return true;
    return false;
}

static const char *const settings_names[] = {"/troupe.json", "/.claude/settings.json",
                                             "/.claude/settings.local.json", "/.codex/hooks.json"};

static void add_settings(str_list_t *paths, arena_t *arena, const char *folder)
{
    for (size_t i = 0; i < ARRAY_COUNT(settings_names); i++)
        *LIST_PUSH(arena, paths) = ARENA_CONCAT(arena, folder[1] ? folder : "", settings_names[i]);
}

str_list_t user_project_settings(arena_t *arena, const policy_t *policy)
{
    str_list_t paths = {0};
    LIST_EACH (folder, &policy->folders)
        add_settings(&paths, arena, *folder);
    for (const char *folder = policy->workspace;; folder = file_parent(arena, folder)) {
        add_settings(&paths, arena, folder);
        if (strlen(folder) <= strlen(policy->top))
            return paths;
    }
}

bool user_is_project_settings(arena_t *arena, const policy_t *policy, const char *real)
{
    str_list_t paths = user_project_settings(arena, policy);
    LIST_EACH (path, &paths)
        if (text_equal(resolve_real(arena, "/", *path, &(err_t){0}), real))
            return true;
    return false;
}
