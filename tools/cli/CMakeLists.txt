troupe_library(cli client tap mock)
troupe_program(bin/troupe cli)
