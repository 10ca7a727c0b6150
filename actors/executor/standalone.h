/* An executor that no supervisor has started: `troupe executor` becomes one. It has no home and no
 * lock, so only the broker's routing and the registry's epochs keep two of one name apart. */
#pragma once

/* The main() of a standalone executor, whose arguments are:
 * --connect ENDPOINT NAME CAPACITY [KEY_FILE HOST_KEY] */
int standalone_main(int argc, char **argv);
