troupe_library(client store Threads::Threads)
