troupe_library(mcp capability keeper policy http)
troupe_program(libexec/troupe/mcp mcp runtime_main)
