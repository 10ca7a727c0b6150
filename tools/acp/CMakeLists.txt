troupe_library(acp client Threads::Threads)
