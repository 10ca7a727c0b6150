troupe_library(acp client)
