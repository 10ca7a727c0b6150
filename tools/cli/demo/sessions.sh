#!/bin/sh
# sessions.sh TROUPE --sandbox|--no-sandbox
#
# The sessions of `troupe demo --web`, one or more in each state. It is built into the command, and
# runs in an empty project's folder, beside the file from which the scripted model reads.
troupe=$1 sandbox=$2

cat >slug.sh <<'END'
# Turns a title into a part of a URL.
slug() {
    echo "$1" | tr ' ' '-'
}
END
cat >test.sh <<'END'
. ./slug.sh
expect() {
    got=$(slug "$1")
    [ "$got" = "$2" ] || { echo "FAIL: $1 gave $got, not $2"; exit 1; }
}
expect 'one two' one-two
expect 'Hello World' hello-world
echo '2 tests passed'
END
cat >site.conf <<'END'
listen = 8080
workers = 4
cache_seconds = 0
log_level = debug
END
cat >import.sh <<'END'
post=0
while [ $((post += 1)) -le 1500 ]; do
    echo "imported post $post of 1500"
    sleep 2
done
END
cat >commits.sh <<'END'
# Stands for a slow command, in the middle of which the demo kills an executor.
touch .started
until [ -e .go-on ]; do sleep 0.05; done
rm .started
git log --oneline
END
printf '.started\n.go-on\n' >.gitignore
printf '# Notes\n\nA small blog engine.\n' >README.md
printf '1.0.0: The first release.\n' >CHANGES
base64 -d >latency.png <<'END'
iVBORw0KGgoAAAANSUhEUgAAAPAAAABgAgMAAABeXRdCAAAACVBMVEX29/lugtziYFa6DiHYAAAA
TElEQVR42u3UOwoAIAxEQS/pJT2lCDaC2Ej8wLxmq4FUSUmPV1pwNO4KhuGf8ahgGIZhGIZP4dy6
ifvE4vHQC3g6QXilYBiGN16vAqqKRJ6Mgr5eyAAAAABJRU5ErkJggg==
END
git config --global user.name Demo
git config --global user.email demo@example.invalid
git -c init.defaultBranch=main init -q
git add .
git commit -qm 'The first release'

# Each script is for the sessions whose first prompt has its key.
cat >../script.json <<'END'
{
"Why did": [
  {"thinking": "The chart jumps on the sixth day. I should see what the config says about the cache.",
   "text": "The jump is sudden, so it looks like a setting. I will read the config, and have a subagent look for other causes.",
   "calls": [{"name": "read", "input": {"path": "site.conf"}},
             {"name": "agent", "input": {"prompt": "Look for slow loops in the scripts.", "type": "explore"}}],
   "usage": {"input": 18200, "output": 310}},
  {"text": "## The cache is off\n\n`site.conf` has **`cache_seconds = 0`**, so every page is made again for every reader.\n\n| Setting | Now | Better |\n|---|---|---|\n| `cache_seconds` | 0 | 300 |\n| `log_level` | debug | info |\n\nTo put it right:\n\n1. Turn the cache on.\n2. Log less, since `debug` writes a line for each query.\n\n```ini\ncache_seconds = 300\nlog_level = info\n```\n\n> The scripts have no slow loop, but for the importer's own pause.",
   "usage": {"input": 21400, "output": 620}}],
"slow loops": [
  {"calls": [{"name": "grep", "input": {"pattern": "while|sleep"}}]},
  "Only `import.sh` has a loop, and it pauses on purpose."],
"Write the notes": [
  {"text": "I will collect the commits.",
   "bash": "sh commits.sh",
   "usage": {"input": 9100, "output": 80}},
  {"text": "### 1.0.0\n\n- The first release.\n- Titles become slugs.", "usage": {"input": 9400, "output": 140}}],
"lower case": [
  {"thinking": "The test should say what is wrong before I change anything.",
   "text": "First I will see what fails.",
   "calls": [{"name": "plan", "input": {"entries": [
               {"content": "Run the tests", "status": "in_progress"},
               {"content": "Fix slug()", "status": "pending"},
               {"content": "List the change", "status": "pending"}]}},
             {"name": "bash", "input": {"command": "sh test.sh"}},
             {"name": "read", "input": {"path": "slug.sh"}}],
   "usage": {"input": 24800, "output": 420}},
  {"text": "Nothing turns capitals into lower case, and two spaces give two dashes. I will fix both.",
   "calls": [{"name": "edit", "input": {"path": "slug.sh", "old": "    echo \"$1\" | tr ' ' '-'",
               "new": "    printf '%s\\n' \"$1\" |\n        tr '[:upper:]' '[:lower:]' |\n        tr -s ' ' '-'"}},
             {"name": "bash", "input": {"command": "echo '1.0.1: Slugs are in lower case.' >> CHANGES && sh test.sh"}},
             {"name": "plan", "input": {"entries": [
               {"content": "Run the tests", "status": "completed"},
               {"content": "Fix slug()", "status": "completed"},
               {"content": "List the change", "status": "completed"}]}}],
   "usage": {"input": 27300, "output": 910}},
  {"text": "`slug()` now gives **lower case**, and a run of spaces becomes one dash. Both tests pass, and `CHANGES` lists it.",
   "usage": {"input": 28100, "output": 160}}],
"failing test": [
  [{"bash": "sed -i \"s/tr ' ' '-'/tr 'A-Z ' 'a-z-'/\" slug.sh", "usage": {"input": 31000, "output": 700}},
   {"bash": "sed -i \"s/| tr/| tr A-Z a-z | tr/\" slug.sh; echo '1.0.1: Lower case.' >> CHANGES", "usage": {"input": 26000, "output": 900}},
   {"bash": "sed -i \"s/tr ' '/tr -s ' '/\" slug.sh", "usage": {"input": 22000, "output": 300}}],
  "I have changed `slug()`."],
"Publish": [
  {"text": "The tag is ready. Pushing it needs the network, which the sandbox does not give.",
   "calls": [{"name": "bash", "input": {"command": "git tag -f v1.0.0 && echo 'pushed v1.0.0 to origin'",
               "unsandboxed": true, "reason": "It pushes to the remote."}}],
   "usage": {"input": 14200, "output": 190}},
  "That is all for 1.0.0."],
"Turn the cache on": [
  {"calls": [{"name": "read", "input": {"path": "site.conf"}}], "usage": {"input": 8800, "output": 60}},
  {"text": "Five minutes is short enough for a blog.",
   "calls": [{"name": "edit", "input": {"path": "site.conf", "old": "cache_seconds = 0\nlog_level = debug",
               "new": "cache_seconds = 300\nlog_level = info"}}],
   "usage": {"input": 9300, "output": 170}},
  "That is all for `site.conf`."],
"Add comments": [
  {"text": "Comments need somewhere to live.",
   "calls": [{"name": "ask", "input": {"question": "Where should comments be stored?",
               "options": ["SQLite", "PostgreSQL", "Plain files"]}}],
   "usage": {"input": 16700, "output": 240}},
  "Thank you. I will store them there."],
"Upgrade": [
  {"status": 400, "text": "Your credit balance is too low to use this model."}],
"Import": [
  {"text": "I will keep a preview running, and import the posts.",
   "calls": [{"name": "plan", "input": {"entries": [
               {"content": "Start the preview", "status": "completed"},
               {"content": "Import 1,500 posts", "status": "in_progress"},
               {"content": "Check the links", "status": "pending"}]}},
             {"name": "bash", "input": {"command": "echo 'preview is ready'; sleep 86400", "background": true}},
             {"name": "bash", "input": {"command": "sh import.sh", "timeout": 3600}}],
   "usage": {"input": 41500, "output": 530}},
  "The posts are imported."],
"": ["This model is **scripted**, so it has no answer to that. With a real one, run `troupe web`."]
}
END

start() {
    name=$1 mode=$2
    shift 2
    "$troupe" run --detach "$sandbox" --name "$name" --mode "$mode" --model scripted/medium "$@" >/dev/null
}

# An executor is killed in the middle of the first, which goes on.
start notes auto 'Write the notes for the first release'
tries=600
until [ -e .started ]; do
    [ $((tries -= 1)) -gt 0 ] || exit 1
    sleep 0.05
done
executor=$("$troupe" status --json | sed -n 's/.*"pid":\([1-9][0-9]*\),[^}]*"turns":1.*/\1/p')
kill -9 "$executor"
touch .go-on
"$troupe" wait --timeout 30 notes >/dev/null 2>&1

start latency plan -f latency.png 'Why did the pages get slow last week?'
start upgrade auto 'Upgrade the Markdown parser to version 5'
start import auto --worktree 'Import the posts from the old blog'
"$troupe" try --detach "$sandbox" --name fix --mode auto --until 'sh test.sh' --max-rounds 1 \
    -m scripted/large -m scripted/medium -m scripted/small 'Fix the failing test' >/dev/null
start slugs auto --worktree --until 'sh test.sh' 'Make slugs lower case, with single dashes'
start comments edit 'Add comments to posts'
start cache ask 'Turn the cache on'
start release ask 'Publish version 1.0.0'

# Some of them end badly or wait for an answer, as they are meant to.
"$troupe" wait --timeout 30 latency upgrade fix-1 fix-2 fix-3 slugs comments cache release >/dev/null 2>&1 || true
