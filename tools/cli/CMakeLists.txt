troupe_subfolders()
troupe_library(cli doctor acp cmdline tap mock)
troupe_program(bin/troupe cli)
