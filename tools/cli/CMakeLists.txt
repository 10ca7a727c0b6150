troupe_subfolders()
troupe_library(cli doctor acp cmdline tap mock)
troupe_embed(cli demo_sessions demo/sessions.sh)
troupe_program(bin/troupe cli)
