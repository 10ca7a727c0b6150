troupe_library(doctor client http)
