troupe_library(cmdline client)
