troupe_library(client store)
