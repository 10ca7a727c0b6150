troupe_library(doctor client)
