troupe_library(cli acp client tap mock)
troupe_program(bin/troupe cli)
