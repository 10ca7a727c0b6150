/* An executor that no supervisor has started: `troupe executor` becomes one. It has no home and no
 * lock, so only the broker's routing and the registry's epochs keep two of one name apart. */
#pragma once

/* All of its main(), for the arguments: --connect ENDPOINT NAME CAPACITY [KEY_FILE HOST_KEY] */
int guest_main(int argc, char **argv);
