troupe_library(transcript proto)
