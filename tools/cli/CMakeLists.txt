troupe_library(cli client tap)
troupe_program(bin/troupe cli)
