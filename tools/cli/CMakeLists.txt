troupe_subfolders()
troupe_library(cli doctor acp client tap mock)
troupe_program(bin/troupe cli)
